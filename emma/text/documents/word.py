"""The headings, paragraphs and tables of a Word file, read as a stream: a tree takes forty times the markup's size."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from lxml import etree  # type: ignore[import-untyped]

from emma.base.errors import Invalid
from emma.text.documents.limits import check_elements, check_length
from emma.text.documents.tables import Row, check_columns, check_row_length, on_one_line, table_paragraphs

MAX_MARKUP_BYTES = 50_000_000
MAX_DEPTH = 250
MAX_COLUMNS = 1000  # Word allows 63.
CHUNK_BYTES = 1 << 16

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
PACKAGE = "{http://schemas.openxmlformats.org/package/2006/relationships}"
HEADING_STYLE = re.compile(r"Heading|Title|heading [1-9]$")
CHARACTERS = {"br": "\n", "cr": "\n", "noBreakHyphen": "-", "ptab": "\t", "tab": "\t"}

# What is read inside each element. Anything else is passed over, with all that it holds.
CHILDREN = {
    "": ["document", "styles", "Relationships"],
    "Relationships": ["Relationship"],
    "styles": ["style"],
    "style": ["name"],
    "document": ["body"],
    "body": ["p", "tbl"],
    "tbl": ["tr"],
    "tr": ["trPr", "tc"],
    "trPr": ["gridBefore"],
    "tc": ["tcPr", "p"],
    "tcPr": ["gridSpan", "vMerge"],
    "p": ["pPr", "r", "hyperlink"],
    "pPr": ["pStyle"],
    "hyperlink": ["r"],
    "r": ["t", *CHARACTERS],
}
NAMES = {(parent, space + name): name for parent in CHILDREN for name in CHILDREN[parent] for space in (W, PACKAGE)}


class Element(NamedTuple):
    name: str
    parent: str
    attributes: Mapping[str, str]
    text: str

    @property
    def value(self) -> str:
        return self.attributes.get(W + "val", "")


class Cell(NamedTuple):
    text: str = ""
    span: int = 1
    continues: bool = False  # It is merged with the one above.


def word_paragraphs(data: bytes, max_characters: int) -> Iterator[str]:
    package = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in package.infolist() if "media/" not in part.filename) > MAX_MARKUP_BYTES:
        raise Invalid(f"It unpacks to more than {MAX_MARKUP_BYTES // 10**6} MB. Split it.")
    (main,) = _related(package, "", "officeDocument")
    headings = {style for part in _related(package, main, "styles")[:1] for style in _heading_styles(package, part)}
    blocks: Iterator[Any] = _blocks(_elements(package, main), headings, max_characters)
    # An empty paragraph follows each table, so two tables never run together.
    for kind, run in groupby(blocks, type):
        yield from (table_paragraphs if kind is dict else iter)(run)


def _blocks(elements: Iterable[Element], headings: set[str], max_characters: int) -> Iterator[str | Row]:
    """Yields the body's paragraphs, and its tables' rows."""
    text, length, style = io.StringIO(), 0, ""  # Of the paragraph or the cell that is open
    cell, position = Cell(), 0
    cells: dict[int, Cell] = {}  # By their position in the table's grid
    above: dict[int, Cell] = {}
    for element in elements:
        match element.name:
            case "t":
                check_length(length := length + text.write(element.text), max_characters)
            case "pStyle":
                style = element.value
            case "p" if element.parent == "tc":
                text.write("\n")
                style = ""
            case "p":
                yield f"# {text.getvalue()}" if style in headings and text.tell() else text.getvalue()
                text, length, style = io.StringIO(), 0, ""
            case "gridBefore":
                position = int(element.value)
            case "gridSpan":
                cell = cell._replace(span=max(int(element.value), 1))
            case "vMerge":
                cell = cell._replace(continues=element.value != "restart")
            case "tc":
                check_row_length(text.tell())
                merged = above.get(position) if cell.continues else None
                cells[position] = merged or Cell(on_one_line(text.getvalue()), cell.span)
                position += cell.span
                check_columns(len(cells), MAX_COLUMNS)
                text, length, cell = io.StringIO(), 0, Cell()
            case "tr":
                yield _row(list(cells.values()), max_characters)
                above, cells, position = cells, {}, 0
            case "tbl":
                above = {}
                yield ""
            case "styles" | "Relationships":
                raise ValueError("The main part is no document")
            case name if name in CHARACTERS and element.attributes.get(W + "type", "textWrapping") == "textWrapping":
                text.write(CHARACTERS[name])


def _row(cells: list[Cell], max_characters: int) -> Row:
    """Returns a table row's cells. A merged cell's text is repeated in each column that it covers."""
    check_columns(sum(cell.span for cell in cells), MAX_COLUMNS)
    check_length(sum(cell.span * len(cell.text) for cell in cells), max_characters)
    row, column = {}, 0
    for cell in cells:
        if cell.text:
            row.update(dict.fromkeys(range(column, column + cell.span), cell.text))
        column += cell.span
    return row


def _heading_styles(package: zipfile.ZipFile, part: str) -> Iterator[str]:
    name = ""
    for element in _elements(package, part):
        if element.name == "style" and HEADING_STYLE.match(name) and (style := element.attributes.get(W + "styleId")):
            yield style
        name = element.value


def _related(package: zipfile.ZipFile, part: str, kind: str) -> list[str]:
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    return [
        posixpath.normpath(posixpath.join("/", folder, element.attributes["Target"])).lstrip("/")
        for element in (_elements(package, listing) if listing in package.namelist() else ())
        if element.attributes.get("Type", "").endswith(f"/{kind}")
    ]


def _elements(package: zipfile.ZipFile, part: str) -> Iterator[Element]:
    """Yields each element as it ends, so after its children."""
    about = package.getinfo(part)
    if about.file_size > MAX_MARKUP_BYTES or about.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("It poses as a picture, or cannot be unpacked a little at a time")
    check_elements(sum(chunk.count(b"<") - chunk.count(b"</") for chunk in _chunks(package, part)))
    collector = _Collector()
    parser = etree.XMLParser(target=collector)
    for chunk in _chunks(package, part):
        parser.feed(chunk)
        yield from collector.take()
    parser.close()
    yield from collector.take()


def _chunks(package: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    with package.open(part) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk


class _Collector:
    def __init__(self) -> None:
        self._open: list[tuple[str, Mapping[str, str]]] = [("", {})]
        self._ended: list[Element] = []

    def take(self) -> list[Element]:
        ended, self._ended = self._ended, []
        return ended

    def doctype(self, *_: object) -> None:
        raise ValueError("Word writes none, and its entities could expand without end")

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise Invalid(f"Its markup is nested more than {MAX_DEPTH} levels deep.")
        name = NAMES.get((self._open[-1][0], tag), "unread")
        if name == "unread" and len(self._open) == 1:
            raise ValueError("It is some other program's file")
        self._open.append((name, attributes))

    def data(self, text: str) -> None:
        if self._open[-1][0] == "t":
            self._ended.append(Element("t", "r", {}, text))

    def end(self, tag: str) -> None:
        name, attributes = self._open.pop()
        if name not in ("unread", "t", "r"):
            self._ended.append(Element(name, self._open[-1][0], attributes, ""))

    def close(self) -> None:
        """Does nothing. The parser requires it."""
