"""What PDFium finds drawn on a page: words, rules, pictures and the answers in a form."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from emma.text.documents.marks import checkbox
from emma.text.documents.pdf.lines import WORD_GAP, TextRun

Box = tuple[float, float, float, float]  # Left, bottom, right and top, as PDF has them

RULE_POINTS = 3.5  # Anything thicker is a shape.
SLANTED = 4  # Beside the four quarter turns
LINE_END_HYPHENS = {2: "\u00ad", 0xFFFE: "\u00ad"}
STAND_INS = re.compile(r"[\u2e80-\u2fdf\ufb00-\ufb06]")  # Ligatures, and radicals that fonts give for characters
MAX_FORM_DEPTH = 15

# Called for every character. Plain addresses are several times quicker than the library's typed pointers.
_ADDRESS, _INDEX = ctypes.c_void_p, ctypes.c_int
_code_of = ctypes.cast(raw.FPDFText_GetUnicode, ctypes.PYFUNCTYPE(ctypes.c_uint, _ADDRESS, _INDEX))
_drawer_of = ctypes.cast(raw.FPDFText_GetTextObject, ctypes.PYFUNCTYPE(_ADDRESS, _ADDRESS, _INDEX))
_box_of = ctypes.cast(raw.FPDFText_GetLooseCharBox, ctypes.PYFUNCTYPE(_INDEX, _ADDRESS, _INDEX, _ADDRESS))


class Stroke(NamedTuple):
    """A level or an upright line."""

    at: float
    start: float
    end: float


@dataclass
class Drawing:
    """A page's contents. Its words are kept apart by the quarter turns that they are written at."""

    words: dict[int, list[TextRun]] = field(default_factory=lambda: defaultdict(list))
    lines: list[Box] = field(default_factory=list)
    pictures: list[float] = field(default_factory=list)  # The share of the page that each covers
    shapes: int = 0
    comments: list[str] = field(default_factory=list)

    def strokes(self, turn: int) -> tuple[list[Stroke], list[Stroke]]:
        """Returns the level and the upright lines, as a reader of text at that turn sees them."""
        level, upright = [], []
        for left, top, right, bottom in (turned(line, turn) for line in self.lines):
            if right - left > bottom - top:
                level.append(Stroke((top + bottom) / 2, left, right))
            else:
                upright.append(Stroke((left + right) / 2, top, bottom))
        return level, upright


def drawing_of(page: Any, form: Any) -> Drawing:
    drawing = Drawing()
    answers = _take_annotations(page, form, drawing)
    _read_objects(page, drawing)
    _read_words(page, drawing)
    words = drawing.words[0]
    for answer in answers:  # On the baseline of the label beside it
        beside = (word.base for word in words if abs(word.base - answer.base) < 0.7 * answer.size)
        answer.base = min(beside, key=lambda base: abs(base - answer.base), default=answer.base)
    words += answers
    return drawing


def turned(box: Box, turn: int) -> Box:
    """Returns the left, top, right and bottom for a reader of text that is turned anticlockwise."""
    left, bottom, right, top = box
    for _ in range(turn % 4):
        left, bottom, right, top = bottom, -right, top, -left
    return left, -top, right, -bottom


def _read_words(page: Any, drawing: Drawing) -> None:
    text_page = page.get_textpage()
    address = ctypes.cast(text_page.raw, _ADDRESS).value
    corners, matrix, x, y = (ctypes.c_float * 4)(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    page_left, page_bottom, page_right, page_top = page.get_bbox()
    word, drawer, turn, size, base, is_shown = None, None, 0, 1.0, 0.0, True
    is_parted = after_space = False
    for index in range(text_page.count_chars()):
        code = _code_of(address, index)
        character = LINE_END_HYPHENS.get(code) or (
            chr(code) if 31 < code < 0x110000 or code in (9, 10, 13) else "\ufffd"
        )
        if character.isspace():
            is_parted, after_space = True, after_space or not raw.FPDFText_IsGenerated(text_page.raw, index)
            continue
        if word and code > 0x2FF and unicodedata.category(character) == "Mn":  # An accent or a Thai vowel
            word.text += character
            continue
        _box_of(address, index, corners)
        left, top, right, bottom = corners[:]
        if is_new := drawer != (drawer := _drawer_of(address, index)) or turn == SLANTED:
            raw.FPDFText_GetMatrix(text_page.raw, index, matrix)
            raw.FPDFText_GetCharOrigin(text_page.raw, index, x, y)
            size = max(abs(raw.FPDFText_GetFontSize(text_page.raw, index)) * math.hypot(matrix.c, matrix.d), 1)
            quarters = math.atan2(matrix.b, matrix.a) * 2 / math.pi
            turn = round(quarters) % 4 if abs(quarters - round(quarters)) < 0.1 else SLANTED
            base = turned((x.value, y.value, x.value, y.value), turn)[1]
            # Text recognition leaves invisible text over a scan. Anywhere else, no viewer shows it.
            mode = raw.FPDFTextObj_GetTextRenderMode(ctypes.cast(drawer, raw.FPDF_PAGEOBJECT))
            is_shown = mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE or bool(drawing.pictures)
        if not is_shown or right < page_left or left > page_right or top < page_bottom or bottom > page_top:
            continue
        if turn:
            left, _, right, _ = turned((left, bottom, right, top), turn)
        if word and not is_parted and not is_new and left - word.right < 0.9 * size:
            word.text += character
            word.left, word.right = min(word.left, left), max(word.right, right)
        elif (
            word
            and not after_space
            and (word.base, word.size) == (base, size)
            and abs(left - word.right) < WORD_GAP * size / 2
            and not is_parted
        ):
            word.text, word.right = word.text + character, right
        else:
            word = TextRun(character, left, right, base, size, index, after_space, is_new)
            drawing.words[turn].append(word)
        is_parted = after_space = False
    for word in (word for words in drawing.words.values() for word in words if not word.text.isascii()):
        whole = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        word.text = STAND_INS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), whole)


def _read_objects(page: Any, drawing: Drawing) -> None:
    corners = [ctypes.c_float() for _ in range(4)]
    for thing, kind, outer in _objects(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, pdfium.PdfMatrix()):
        raw.FPDFPageObj_GetBounds(thing, *corners)
        left, bottom, right, top = box = outer.on_rect(*(corner.value for corner in corners))
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            drawing.pictures.append((right - left) * (top - bottom) / max(math.prod(page.get_size()), 1))
        elif min(right - left, top - bottom) < RULE_POINTS:
            drawing.lines.append(box)
        else:
            drawing.shapes += 1
            drawing.lines += _outline(thing, _matrix(thing).multiply(outer))


def _objects(holder: Any, count: Any, get: Any, matrix: Any, depth: int = 0) -> Iterator[tuple[Any, int, Any]]:
    """Yields each path and picture, with the matrix that takes it to the page."""
    for index in range(count(holder)):
        kind = raw.FPDFPageObj_GetType(thing := get(holder, index))
        if kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
            yield thing, kind, matrix
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < MAX_FORM_DEPTH:
            inner = _matrix(thing).multiply(matrix)
            yield from _objects(thing, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner, depth + 1)


def _matrix(thing: Any) -> Any:
    raw.FPDFPageObj_GetMatrix(thing, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


def _outline(path: Any, matrix: Any) -> Iterator[Box]:
    """Yields the level and upright sides of a path that is drawn with a pen."""
    fill, is_stroked, x, y, last = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float(), (0.0, 0.0)
    raw.FPDFPath_GetDrawMode(path, fill, is_stroked)
    for index in range(raw.FPDFPath_CountSegments(path) if is_stroked.value else 0):
        raw.FPDFPathSegment_GetPoint(segment := raw.FPDFPath_GetPathSegment(path, index), x, y)
        point = matrix.on_point(x.value, y.value)
        (left, right), (bottom, top) = map(sorted, zip(last, point, strict=True))
        if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO and min(right - left, top - bottom) < 1:
            yield left, bottom, right, top
        last = point


def _take_annotations(page: Any, form: Any, drawing: Drawing) -> list[TextRun]:
    """Returns what has been filled in or typed on a page, and notes the comments on it."""
    answers, area = [], raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation, text = raw.FPDFPage_GetAnnot(page.raw, index), ""
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        contents = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        raw.FPDFAnnot_GetRect(annotation, area)
        left, top, right, bottom = turned((area.left, area.bottom, area.right, area.top), 0)
        if raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW):
            pass
        elif kind == raw.FPDF_ANNOT_WIDGET:
            text = _answer(annotation, form)
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            text = contents
        elif kind == raw.FPDF_ANNOT_STAMP:
            name = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Name")
            drawing.comments.append(f"Stamp: {contents or name}")
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            drawing.lines.append((left, -(top + bottom) / 2, right, -(top + bottom) / 2))
        if contents and not text and kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_STAMP):
            drawing.comments.append(f"Comment: {contents}")
        raw.FPDFPage_CloseAnnot(annotation)
        if text:
            base = min(top + 14, (top + bottom) / 2 + 3.5)
            answers.append(TextRun(text, left, min(right, left + 5 + 5 * len(text)), base, 10, 0, True, True))
    return answers


def _answer(widget: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return checkbox(raw.FPDFAnnot_IsChecked(form, widget))
    if kind < 0:  # The file has fields, but no form that lists them.
        return _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
    chosen = [number for number in options if raw.FPDFAnnot_IsOptionSelected(form, widget, number)]
    labels = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, number) for number in chosen)
    return labels or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(get: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(length := get(*arguments, None, 0))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), length)
    return " ".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").split())
