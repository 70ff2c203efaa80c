"""The pages of a PDF file, each as text or as a scan."""

import io
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents.headers import Row, header_of
from emma.text.documents.limits import PROTECTED
from emma.text.documents.pdf.drawn import Drawing, drawing_of
from emma.text.documents.pdf.layout import Block, page_blocks
from emma.text.documents.reading import Reading
from emma.text.documents.tables import table_paragraphs

MAX_PAGES = 5000
SCAN_PIXELS = 1600  # The longer side
SCAN_SHARE = 0.3  # Of a page
FIGURE_SHARE = 0.05  # A smaller picture is a logo.
STAMP_CHARACTERS = 100  # As many as a scanner adds to a page
MARGIN_BLOCKS = 3  # A header or a footer, and a page number
UNKNOWN = re.compile(r"[\ufffd\ue000-\uf8ff]")
BROKEN_WORD = re.compile(r"\b(\w*)\u00ad(\w*)")


def pdf_paragraphs(data: bytes, reading: Reading) -> Iterator[str]:
    with closing(_opened(data)) as document:
        if len(document) > MAX_PAGES:
            raise Invalid(Phrase("It has more than {most:,} pages. Split it.", most=MAX_PAGES))
        reading.skipped["attached file"] += document.count_attachments()
        reading.skipped["XFA form"] += document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL
        header: Row = {}  # Of a table that ran to the foot of the last page
        for number in range(1, len(document) + 1):
            try:
                page = document[number - 1]
            except pdfium.PdfiumError:
                reading.skipped["damaged page"] += 1
                continue
            with closing(page):
                blocks = _read_page(page, number, reading)
            header = _carry_header(header, blocks)
            paragraphs = [text for one in blocks for text in ([one] if isinstance(one, str) else table_paragraphs(one))]
            yield from _mended(paragraphs)


def _opened(data: bytes) -> Any:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        is_protected = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Invalid(PROTECTED) if is_protected else error from None
    document.init_forms()
    return document


def _read_page(page: Any, number: int, reading: Reading) -> list[Block]:
    drawing = drawing_of(page, page.formenv and page.formenv.raw)
    text = "".join(word.text for words in drawing.words.values() for word in words)
    is_garbled = len(UNKNOWN.findall(text)) > max(0.1 * len(text), 20)  # Its fonts don't say what they draw.
    blocks = [] if is_garbled else list(page_blocks(drawing))
    if not is_garbled and not _is_scan(drawing, len(text)):
        reading.skipped["picture"] += sum(FIGURE_SHARE < share < 0.9 for share in drawing.pictures)
    elif len(reading.scans) < reading.max_scans:
        picture = page.render(scale=SCAN_PIXELS / max(page.get_size())).to_pil()
        picture.convert("RGB").save(stream := io.BytesIO(), "JPEG", quality=85)
        reading.scans[number] = stream.getvalue()
        blocks.append(f"[Page {number} is a scan, and is attached as a picture.]")
    else:
        reading.unread_pages.append(number)
    return blocks


def _is_scan(drawing: Drawing, characters: int) -> bool:
    """Tells whether a page is a picture of text, or has its letters drawn as shapes."""
    if not characters:
        return bool(drawing.pictures) or drawing.shapes > 10
    return characters < STAMP_CHARACTERS and sum(drawing.pictures) > SCAN_SHARE


def _carry_header(header: Row, blocks: list[Block]) -> Row:
    """Gives the header to a table that goes on at the top of this page, and returns the next page's."""
    first = next((block for block in blocks[:MARGIN_BLOCKS] if isinstance(block, list)), None)
    if first and header and set().union(*first) == header.keys() and header_of(first, only_if_sure=True) is None:
        first.insert(0, header)
    last = next((block for block in blocks[: -MARGIN_BLOCKS - 1 : -1] if isinstance(block, list)), [])
    return {} if (position := header_of(last)) is None else last[position]


def _mended(paragraphs: list[str]) -> Iterator[str]:
    """Joins the words that were broken at a line's end. The hyphen stays unless it is clearly the typesetter's."""
    page = " ".join(paragraphs).lower()
    is_hyphenated = page.count("\u00ad") > 2

    def mend(word: re.Match[str]) -> str:
        whole, compound = word[1] + word[2], f"{word[1]}-{word[2]}"
        is_plain = whole.isalpha() and word[2].islower() and compound.lower() not in page
        return whole if is_plain and (is_hyphenated or whole.lower() in page) else compound

    for text in paragraphs:
        yield (BROKEN_WORD.sub(mend, text) if "\u00ad" in text else text).replace("~~ ~~", " ")
