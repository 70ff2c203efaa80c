"""The workbooks of Excel 97 to 2003."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd  # type: ignore[import-untyped]

from emma.base.errors import Invalid
from emma.text.documents.cell_formats import BUILT_IN, displayed
from emma.text.documents.headers import Row
from emma.text.documents.limits import PROTECTED
from emma.text.documents.sheet_rows import Merge, sheet_blocks, with_comment
from emma.text.documents.tables import row_of

REGIONAL = (14, 22)  # xlrd gives these dates in the American order.


def xls_blocks(data: bytes) -> Iterator[str | Row]:
    try:  # Its log quotes the file.
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        raise Invalid(PROTECTED) if "encrypted" in str(error) else error from None
    known = {key: one.format_str for key, one in book.format_map.items() if one.format_str and key not in REGIONAL}
    codes = [known.get(style.format_key) or BUILT_IN.get(style.format_key, "") for style in book.xf_list]
    for index in range(book.nsheets):
        sheet = book.sheet_by_index(index)
        merges = (Merge(range(*area[:2]), range(*area[2:])) for area in sheet.merged_cells)
        yield from sheet_blocks(sheet.name, bool(sheet.visibility), _rows(sheet, codes, bool(book.datemode)), merges)
        book.unload_sheet(index)


def _rows(sheet: Any, codes: list[str], from_1904: bool) -> Iterator[tuple[int, Row]]:
    def text(number: int, column: int, kind: int, value: Any) -> str:
        if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            value = displayed(value, codes[sheet.cell_xf_index(number, column)], from_1904)
        elif kind == xlrd.XL_CELL_BOOLEAN:
            value = str(bool(value)).upper()
        elif kind == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        note = sheet.cell_note_map.get((number, column))
        return with_comment(value, note.text if note else "")

    for number in range(sheet.nrows):
        cells = enumerate(zip(sheet.row_types(number), sheet.row_values(number), strict=True))
        yield number, row_of(text(number, column, kind, value) for column, (kind, value) in cells)
