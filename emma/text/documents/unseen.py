"""Reads the text that a file holds whether or not a viewer shows it, for the check before it is made public."""

import io
import zipfile
from collections.abc import Iterator

from emma.text.documents.limits import MAX_CHARACTERS, check_length

SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".ods")
PARAGRAPHS = ("{*}p", "{*}si", "{*}is")  # The last two are a spreadsheet's strings.


def all_text(name: str, data: bytes) -> str:
    """Returns it in no useful order. Raises whatever the libraries do for a damaged file, so run it in the worker."""
    pieces, length = [], 0
    for piece in _pdf_pages(data) if name.lower().endswith(".pdf") else _office_paragraphs(data):
        check_length(length := length + len(piece), MAX_CHARACTERS)
        pieces.append(piece)
    return "\n".join(pieces)


def _pdf_pages(data: bytes) -> Iterator[str]:
    import pypdfium2  # type: ignore[import-untyped]

    for page in pypdfium2.PdfDocument(data):
        yield page.get_textpage().get_text_range()


def _office_paragraphs(data: bytes) -> Iterator[str]:
    from lxml import etree  # type: ignore[import-untyped]

    with zipfile.ZipFile(io.BytesIO(data)) as package:
        for part in package.namelist():
            if part.endswith(".xml"):
                for _, paragraph in etree.iterparse(package.open(part), tag=PARAGRAPHS, resolve_entities=False):
                    yield "".join(paragraph.itertext())
                    paragraph.clear()
