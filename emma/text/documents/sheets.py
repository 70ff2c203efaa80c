"""Every sheet of a workbook. Its content says which format it is in: many an `.xls` is really a web page or CSV."""

from collections.abc import Iterator

from emma.text.documents.delimited import csv_paragraphs
from emma.text.documents.formats import CONTAINER, html_paragraphs
from emma.text.documents.headers import Row
from emma.text.documents.package import Package
from emma.text.documents.reading import Reading
from emma.text.documents.sheets_ods import ods_blocks
from emma.text.documents.sheets_xls import xls_blocks
from emma.text.documents.sheets_xlsx import xlsx_blocks
from emma.text.documents.tables import block_paragraphs

MAX_MARKUP_BYTES = 250_000_000
MAX_ELEMENTS = 10_000_000


def sheet_paragraphs(data: bytes, reading: Reading) -> Iterator[str]:
    start = data[:20_000].replace(b"\0", b"").lower()
    may_be_text = not data.startswith((b"PK", CONTAINER))
    if may_be_text and b"<table" in start and b"<tr" in start:
        yield from html_paragraphs(data, reading)
    elif may_be_text and b"\t" in start and b"<?xml" not in start:
        yield from csv_paragraphs(data, reading)
    else:
        yield from block_paragraphs(workbook_blocks(data, reading))


def workbook_blocks(data: bytes, reading: Reading) -> Iterator[str | Row]:
    """Yields each sheet's heading, and then its rows."""
    if not data.startswith(b"PK"):
        return xls_blocks(data)
    package = Package(data, MAX_MARKUP_BYTES, MAX_ELEMENTS)
    return (ods_blocks if "content.xml" in package else xlsx_blocks)(package, reading)
