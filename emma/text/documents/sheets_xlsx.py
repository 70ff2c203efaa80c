"""The workbooks of Excel 2007 and later."""

import re
from collections.abc import Iterator
from functools import cache

from emma.text.documents.cell_formats import BUILT_IN, displayed
from emma.text.documents.drawings import drawn_paragraphs
from emma.text.documents.headers import Row
from emma.text.documents.marks import raised, struck
from emma.text.documents.package import Element, Package, attribute, child, children
from emma.text.documents.reading import Reading
from emma.text.documents.sheet_rows import Merge, sheet_blocks, with_comment
from emma.text.documents.tables import check_columns, on_one_line

MERGE = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
ESCAPE = re.compile(r"_x([0-9A-F]{4})_")


def xlsx_blocks(package: Package, reading: Reading) -> Iterator[str | Row]:
    book = package.tree(package.main)
    cells = _Cells(package, reading, attribute(child(book, "workbookPr"), "date1904") in ("1", "true"))
    for sheet in child(book, "sheets"):
        if relation := package.relations(package.main).get(attribute(sheet, "id")):  # A macro's sheet has none.
            part, is_hidden = relation.part, sheet.get("state", "visible") != "visible"
            yield from sheet_blocks(sheet.get("name"), is_hidden, cells.rows(part), _merges(package, part))
            for drawing in package.related(part, "drawing"):
                yield from drawn_paragraphs(package.tree(drawing), package, drawing, reading)


class _Cells:
    def __init__(self, package: Package, reading: Reading, from_1904: bool) -> None:
        self._package, self._reading, self._from_1904 = package, reading, from_1904
        self._strings = [
            _rich_text(one)
            for part in package.related(package.main, "sharedStrings")
            for one in package.stream(part, "si")
        ]
        styles = next(map(package.tree, package.related(package.main, "styles")), None)
        own = {int(one.get("numFmtId")): one.get("formatCode") for one in children(child(styles, "numFmts"), "numFmt")}
        codes, fonts = BUILT_IN | own, dict(enumerate(children(child(styles, "fonts"), "font")))
        self._styles = {
            str(number): (codes.get(int(one.get("numFmtId", 0)), ""), _is_struck(fonts.get(int(one.get("fontId", 0)))))
            for number, one in enumerate(children(child(styles, "cellXfs"), "xf"))
        }

    def rows(self, part: str) -> Iterator[tuple[int, Row]]:
        comments = {
            comment.get("ref"): _rich_text(child(comment, "text"))
            for listing in self._package.related(part, "comments")
            for comment in self._package.stream(listing, "comment")
        }
        number = 0
        for line in self._package.stream(part, "row"):
            number, column, row = int(line.get("r", number + 1)), -1, {}
            for cell in line:
                place = cell.get("r")
                column = _column(place.rstrip("0123456789")) if place else column + 1
                if text := with_comment(self._text(cell) if len(cell) else "", comments.pop(place, "")):
                    row[column] = text
            check_columns(column)
            yield number, row
        self._reading.skipped["comment"] += len(comments)

    def _text(self, cell: Element) -> str:
        kind, last = cell.get("t", "n"), cell[-1]
        value = last.text if last.tag.endswith("}v") else cell.findtext("{*}v")
        code, is_struck = self._styles.get(cell.get("s", "0"), ("", False))
        if kind == "inlineStr":
            text = _rich_text(child(cell, "is"))
        elif not value:
            # A program that writes formulas without working them out leaves no result to show.
            is_formula = kind == "n" and child(cell, "f") is not None
            self._reading.skipped["uncalculated formula"] += is_formula
            text = f"={cell.findtext('{*}f')}" if is_formula else ""
        elif kind == "s":
            text = self._strings[int(value)]
        elif kind == "n":
            text = on_one_line(displayed(float(value), code, self._from_1904))
        else:
            text = str(value == "1").upper() if kind == "b" else on_one_line(value)
        return struck(text) if is_struck and "~~" not in text else text


def _rich_text(element: Element) -> str:
    """Returns a string without the reading aids (`rPh`) that Japanese Excel keeps beside it."""
    text = ""
    for piece in () if element is None else element.iterchildren("{*}t", "{*}r"):
        words, font = piece.findtext("{*}t") if len(piece) else piece.text, child(piece, "rPr")
        if words and attribute(child(font, "vertAlign")) == "superscript":
            words = raised(words, text)
        text += struck(words or "") if _is_struck(font) else words or ""
    return on_one_line(ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text))


def _is_struck(font: Element) -> bool:
    return (strike := child(font, "strike")) is not None and attribute(strike) not in ("0", "false")


def _merges(package: Package, part: str) -> Iterator[Merge]:
    """Searches for the merged cells, which are listed after the rows but needed before them."""
    rest = b""
    for chunk in package.chunks(part):
        text, _, rest = (rest[-100:] + chunk).rpartition(b"<")
        for left, top, right, bottom in MERGE.findall(text):
            yield Merge(range(int(top), int(bottom) + 1), range(_column(left.decode()), _column(right.decode()) + 1))


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:4]))) - 1
