"""All that Word shows of a file, with tracked changes as if accepted.

Word wraps text in elements of many kinds, so every element is read unless it is known not to be shown.
"""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

from emma.text.documents.drawings import UNREADABLE, drawn_paragraphs
from emma.text.documents.headers import Row
from emma.text.documents.limits import check_length
from emma.text.documents.marks import checkbox, raised, struck
from emma.text.documents.numbering import Numbering
from emma.text.documents.package import Element, Package, attribute, child, children, local
from emma.text.documents.reading import Reading
from emma.text.documents.tables import block_paragraphs, check_columns, check_row_length, on_one_line
from emma.text.documents.word_styles import Properties, Styles, is_on

MAX_COLUMNS = 1000  # Word allows 63.
BLOCKS = ("p", "tr", "altChunk")
UNSHOWN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "tcPr", "trPr", "instrText", "delText"}
CHARACTERS = {"br": "\n", "cr": "\n", "noBreakHyphen": "-", "ptab": "\t", "tab": "\t"}
# What stands round each part of an equation.
EQUATION = {"num": ("(", ")/"), "den": ("(", ")"), "sup": ("^(", ")"), "sub": ("_(", ")"), "rad": ("√(", ")")}
WINGDINGS = {0xFC: "✓", 0xFB: "✗", 0xFE: "☒", 0xFD: "☒", 0x78: "☒", 0xA8: "☐", 0x6F: "☐", 0x71: "☐", 0xE0: "→"}
WINGDINGS_2 = {0x50: "✓", 0x4F: "✗", 0x52: "☒", 0x53: "☒", 0x54: "☒", 0xA3: "☐"}
SYMBOL = dict(zip(b"-\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae\xb7", "−≤≥±×÷≠≈°→•", strict=True))
SYMBOL |= zip(b"abgdelmpsDSW", "αβγδελμπσΔΣΩ", strict=True)
SYMBOLS = {"Wingdings": WINGDINGS, "Wingdings 2": WINGDINGS_2, "Symbol": SYMBOL}
NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}


def word_paragraphs(data: bytes, reading: Reading) -> Iterator[str]:
    return _WordFile(Package(data), reading).paragraphs()


class _WordFile:
    def __init__(self, package: Package, reading: Reading) -> None:
        self._package, self._reading, self._part = package, reading, package.main
        self._styles = Styles(next(map(package.tree, package.related(package.main, "styles")), None))
        self._numbering = Numbering(next(map(package.tree, package.related(package.main, "numbering")), None))
        self._notes: dict[tuple[str, str], int] = {}  # The number shown, by the note's kind and id
        self._comments: set[str] = set()
        self._floating: list[str] = []  # The text boxes and charts that are anchored in the paragraph being read

    def paragraphs(self) -> Iterator[str]:
        if b"wordprocessingml" not in next(self._package.chunks(self._part)).replace(b"\0", b""):
            raise ValueError("It is some other program's file")
        yield from self._margins("header")
        self._part = self._package.main
        yield from block_paragraphs(self._blocks(self._package.stream(self._part, *BLOCKS)))
        for kind in NOTES.values():
            for note in self._entries(kind):
                if number := self._notes.get((kind, attribute(note, "id"))):
                    yield f"[^{number}]: {self._inside(note)}"
        for comment in self._entries("comment"):
            if attribute(comment, "id") in self._comments:
                yield f"Comment by {attribute(comment, 'author', 'someone')}: {self._inside(comment)}"
        yield from self._margins("footer")

    def _margins(self, kind: str) -> Iterable[str]:
        """Returns each header or footer once. A picture there is a logo, and is not worth a warning."""
        texts, skipped = [], self._reading.skipped.copy()
        for part in self._package.related(self._package.main, kind):
            self._part = part
            texts.append(self._inside(self._package.tree(part)))
        self._reading.skipped = skipped
        return dict.fromkeys(texts)

    def _entries(self, kind: str) -> Iterator[Element]:
        for part in self._package.related(self._package.main, f"{kind}s"):
            self._part = part
            yield from self._package.stream(part, kind)

    def _inside(self, element: Element) -> str:
        """Returns the text of a cell, a note or a box."""
        text = io.StringIO()
        for paragraph in filter(None, block_paragraphs(self._blocks(_outermost(element, BLOCKS)))):
            check_row_length(text.tell() + text.write(paragraph + "\n"))
        return text.getvalue().strip()

    def _blocks(self, elements: Iterable[Element]) -> Iterator[str | Row]:
        above: Row = {}
        table = None
        pieces: list[str] = []  # A paragraph whose end was deleted runs on into the next.
        for element in elements:
            name = local(element.tag)
            if name == "tr":
                if table is not (table := next(element.iterancestors("{*}tbl"))):
                    yield "".join(pieces)  # Even if empty, it keeps two tables apart.
                    above, pieces = {}, []
                if child(element, "trPr", "del") is None:
                    yield (above := self._row(element, above))
            elif name == "p" and len(element):
                yield from self._paragraph(element, pieces)
            elif name == "altChunk":
                yield self._imported(self._package.relations(self._part)[attribute(element, "id")].part)
            elif pieces:
                yield "".join(pieces)
                pieces = []
        yield "".join(pieces)

    def _paragraph(self, paragraph: Element, pieces: list[str]) -> Iterator[str]:
        settings = child(paragraph, "pPr")
        properties = self._styles.properties(settings, {})
        outer, self._floating = self._floating, []
        pieces.append(self._text(paragraph, properties))
        floating, self._floating = self._floating, outer
        end = child(settings, "rPr")
        if end is None or (child(end, "del") is None and child(end, "moveFrom") is None):
            label = self._numbering.next_label(properties.get("numId", ""), int(properties.get("ilvl", 0)))
            if text := "".join(pieces).replace("~~~~", "").strip():
                yield "# " * ("heading" in properties) + f"{label} {text}".lstrip()
            pieces.clear()
        yield from floating

    def _row(self, line: Element, above: Row) -> Row:
        """Returns a table row's cells. A merged cell's text is repeated in each column and row that it covers."""
        row: Row = {}
        column, length = int(attribute(child(line, "trPr", "gridBefore"), default="0")), 0
        for cell in _outermost(line, ("tc",)):
            settings = {local(one.tag): attribute(one) for one in cell.iterfind("{*}tcPr/*")}
            span = max(int(settings.get("gridSpan", 1)), 1)
            check_columns(column + span, MAX_COLUMNS)
            if settings.get("vMerge", "restart") != "restart":
                text = above.get(column, "")
            else:
                text = "" if "cellDel" in settings else on_one_line(self._inside(cell))
            check_length(length := length + span * len(text), self._reading.max_characters)
            if text:
                row.update(dict.fromkeys(range(column, column + span), text))
            column += span
        return row

    def _text(self, element: Element, properties: Properties) -> str:
        pieces = [""]
        for inner in element:
            name = local(inner.tag)
            if name == "r":
                pieces.append(self._run(inner, properties, pieces[-1]))
            elif name == "t":
                pieces.append(inner.text or "")
            elif name not in UNSHOWN:
                pieces.append(CHARACTERS.get(name) or self._special(name, inner, properties))
        return "".join(pieces)

    def _run(self, run: Element, inherited: Properties, before: str) -> str:
        properties = self._styles.properties(child(run, "rPr"), inherited)
        if is_on(properties.get("vanish")):
            return ""
        text = self._text(run, inherited)
        if properties.get("vertAlign") == "superscript" and not text.startswith("[^"):
            text = raised(text, before)
        return struck(text) if is_on(properties.get("strike")) or is_on(properties.get("dstrike")) else text

    def _special(self, name: str, element: Element, properties: Properties) -> str:
        match name:
            case "AlternateContent":  # Each alternative says the same, for another program.
                return self._text(element[0], properties)
            case "txbxContent":
                text = self._inside(element)
                self._floating.append(text)
            case "textpath":
                self._floating.append(attribute(element, "string"))
            case _ if name in ("chart", "relIds", "txBody", *UNREADABLE):
                self._floating += drawn_paragraphs(element, self._package, self._part, self._reading)
            case "footnoteReference" | "endnoteReference":
                return f"[^{self._notes.setdefault((NOTES[name], attribute(element, 'id')), len(self._notes) + 1)}]"
            case "commentReference":
                self._comments.add(attribute(element, "id"))
            case "ruby":
                base, sound = (self._text(child(element, part), properties) for part in ("rubyBase", "rt"))
                return f"{base}({sound})"
            case "sym":
                code = int(attribute(element, "char"), 16)
                symbol = SYMBOLS.get(attribute(element, "font"), {}).get(code & 0xFF)
                return symbol or (chr(code) if 0xFF < code < 0xD800 else "\ufffd")
            case "checkBox":
                states = children(element, "checked") + children(element, "default")
                return checkbox(bool(states) and is_on(attribute(states[0])))
            case "ddList":
                chosen = int(attribute(child(element, "result"), default="0"))
                return "".join(map(attribute, children(element, "listEntry")[chosen : chosen + 1]))
            case "d" | "nary":  # An equation's brackets, or its sum or integral
                sign = attribute(child(element, "naryPr", "chr"), default="∫") * (name == "nary")
                return f"{sign}({self._text(element, properties)})"
            case _ if len(element):
                opening, closing = EQUATION.get(name, ("", ""))
                return opening + text + closing if (text := self._text(element, properties)) else ""
        return ""

    def _imported(self, part: str) -> str:
        """Reads a page or a text that a program put into the file whole, for Word to convert on opening."""
        from emma.text.documents.formats import read_document

        if not part.lower().endswith((".html", ".htm", ".txt")):
            self._reading.skipped["embedded document"] += 1
            return ""
        return read_document(part, b"".join(self._package.chunks(part)), self._reading.max_characters)


def _outermost(element: Element, names: tuple[str, ...]) -> Iterator[Element]:
    return chain.from_iterable(
        [inner] if local(inner.tag) in names else _outermost(inner, names)
        for inner in element
        if local(inner.tag) not in UNSHOWN
    )
