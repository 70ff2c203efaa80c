"""One reader for each kind of file. The libraries are imported when the first such file comes."""

import io
import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from pkgutil import resolve_name

from emma.base.decoding import decoded
from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents.html import html_to_text
from emma.text.documents.limits import MAX_CHARACTERS, PROTECTED, check_length
from emma.text.documents.reading import Reading
from emma.text.sentences import together

MAX_BYTES = 50_000_000
READERS = {
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), "formats:plain_paragraphs"),
    **dict.fromkeys((".html", ".htm"), "formats:html_paragraphs"),
    **dict.fromkeys((".csv", ".tsv"), "delimited:csv_paragraphs"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "sheets:sheet_paragraphs"),
    ".pdf": "pdf.pages:pdf_paragraphs",
    ".docx": "word:word_paragraphs",
    ".pptx": "slides:slide_paragraphs",
}
SUFFIXES = tuple(READERS)
# Office puts a protected file, whatever its format, in a container with a stream of this name.
CONTAINER, ENCRYPTED = b"\xd0\xcf\x11\xe0", "EncryptedPackage".encode("utf-16-le")
LINE_END = re.compile(r"\r\n?")


def read_file(name: str, data: bytes, max_characters: int = MAX_CHARACTERS, max_scans: int = 0) -> Reading:
    """Reads a file, and gives up to `max_scans` of its scanned pages as pictures.

    Raises `Invalid` with the cause. The file decides what this costs, so run it in the worker.
    """
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise Invalid(
            Phrase("It is not a Markdown, text, HTML, PDF, Word (.docx), spreadsheet, slide (.pptx) or CSV file."),
            code="unsupported_file",
        )
    if len(data) > MAX_BYTES:
        raise Invalid(Phrase("It is larger than {most} MB. Split it.", most=MAX_BYTES // 10**6))
    if not data:
        raise Invalid(Phrase("It is empty."))
    if data.startswith(CONTAINER) and ENCRYPTED in data:
        raise Invalid(PROTECTED)
    reader: Callable[[bytes, Reading], Iterable[str]] = resolve_name(f"{__package__}.{READERS[suffix]}")
    reading = Reading(max_characters, max_scans)
    try:
        text = _joined(reader(data, reading), max_characters)
    except (Invalid, MemoryError):
        raise
    except Exception:  # On a damaged file the libraries raise errors of every kind, and some quote it.
        raise Invalid(Phrase("It is damaged, or not really a {suffix} file.", suffix=suffix)) from None
    if not text and reading.unread_pages:
        raise Invalid(Phrase("It is a scan, which holds no text. It needs text recognition first."), code="scan")
    if not text:
        raise Invalid(together(Phrase("It holds no text."), reading.passed_over or ""))
    reading.text = f"{text}\n\n[{reading.unread}]" if reading.unread else text
    return reading


def read_document(name: str, data: bytes, max_characters: int = MAX_CHARACTERS) -> str:
    """Returns only the text that `read_file` gives."""
    return read_file(name, data, max_characters).text


def plain_paragraphs(data: bytes, reading: Reading) -> Iterable[str]:
    return [LINE_END.sub("\n", decoded(data))]


def html_paragraphs(data: bytes, reading: Reading) -> Iterable[str]:
    return [html_to_text(decoded(data), reading.max_characters)]


def _joined(paragraphs: Iterable[str], max_characters: int) -> str:
    text, length = io.StringIO(), 0
    for paragraph in filter(None, map(str.strip, paragraphs)):
        if length:
            length += text.write("\n\n")
        check_length(length := length + len(paragraph), max_characters)
        text.write(paragraph)
    # A broken font table or cell can give NULs and lone surrogates, which nothing downstream could store.
    return text.getvalue().encode(errors="replace").decode().replace("\0", "")
