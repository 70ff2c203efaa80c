"""The workbooks of LibreOffice, which keep each cell's text as it is displayed."""

from collections.abc import Iterator

from emma.base.errors import Invalid
from emma.text.documents.headers import Row
from emma.text.documents.limits import PROTECTED, check_length
from emma.text.documents.package import Element, Package, attribute, child, local
from emma.text.documents.reading import Reading
from emma.text.documents.sheet_rows import sheet_heading, with_comment
from emma.text.documents.tables import check_columns, check_rows, on_one_line

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
SPACES = ("s", "tab", "line-break")
UNREADABLE = {"image": "picture", "object": "chart"}


def ods_blocks(package: Package, reading: Reading) -> Iterator[str | Row]:
    if any(b"encryption-data" in chunk for chunk in package.chunks("META-INF/manifest.xml")):
        raise Invalid(PROTECTED)
    hidden, sheet = set(), None
    merged: dict[int, tuple[str, int]] = {}  # By column: a merged cell's text, and the rows that it has left
    for element in package.stream("content.xml", "style", "shapes", "table-row"):
        name = local(element.tag)
        if name == "style":
            if attribute(child(element, "table-properties"), "display") == "false":
                hidden.add(attribute(element, "name"))
            continue
        row = {0: _text(element, reading)} if name == "shapes" else _row(element, merged, reading)
        if any(row.values()) and (table := next(element.iterancestors(TABLE + "table"))) is not sheet:
            sheet = table
            yield sheet_heading(table.get(TABLE + "name"), table.get(TABLE + "style-name") in hidden)
        if name == "shapes":
            yield row[0]
        else:
            check_rows(count := int(element.get(TABLE + "number-rows-repeated", 1)) if row else 1)
            yield from [row] * count


def _row(line: Element, merged: dict[int, tuple[str, int]], reading: Reading) -> Row:
    row: Row = {}
    column = length = 0
    for cell in line:
        count = int(cell.get(TABLE + "number-columns-repeated", 1))
        if len(cell) and local(cell.tag) == "table-cell" and (text := _text(cell, reading)):
            width = max(count, int(cell.get(TABLE + "number-columns-spanned", 1)))
            check_columns(column + width)
            check_length(length := length + width * len(text), reading.max_characters)
            row.update(dict.fromkeys(range(column, column + width), text))
            if (height := int(cell.get(TABLE + "number-rows-spanned", 1))) > 1:
                merged.update(dict.fromkeys(range(column, column + width), (text, height)))
        column += count
    if not merged:
        return row
    for column, (text, height) in list(merged.items()):
        if row:
            row[column] = text
        merged[column] = text, height - int(line.get(TABLE + "number-rows-repeated", 1))
        if merged[column][1] <= 0:
            del merged[column]
    return dict(sorted(row.items()))


def _text(cell: Element, reading: Reading) -> str:
    pieces, comment = [], ""
    for inner in cell:
        name = local(inner.tag)
        if name == "p":
            pieces.append(_words(inner))
        elif name == "annotation":
            comment = " ".join(map(_words, inner.iter("{*}p")))
        elif name in UNREADABLE:
            reading.skipped[UNREADABLE[name]] += 1
            break  # What follows is its preview.
        else:
            pieces.append(_text(inner, reading))
    return on_one_line(with_comment(" ".join(pieces), comment))


def _words(element: Element) -> str:
    inside = "".join([_words(inner) + (inner.tail or "") for inner in element])
    return " " if local(element.tag) in SPACES else (element.text or "") + inside
