"""One reader for each kind of file. The libraries are imported when the first such file comes."""

import io
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import TextIO

from emma.base.errors import Invalid
from emma.text.documents.html import html_to_text
from emma.text.documents.limits import MAX_CHARACTERS, check_length
from emma.text.documents.tables import csv_paragraphs

MAX_BYTES = 50_000_000
NOT_UTF8 = "It is not UTF-8 text. Save it as UTF-8."


def read_document(name: str, data: bytes, max_characters: int = MAX_CHARACTERS) -> str:
    """Raises `Invalid` with the cause. The file decides what this costs, so run it in the worker."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise Invalid("It is not a Markdown, text, HTML, PDF, Word (.docx) or CSV file.", code="unsupported_file")
    if len(data) > MAX_BYTES:
        raise Invalid(f"It is larger than {MAX_BYTES // 10**6} MB. Split it.")
    try:
        text = _joined(READERS[suffix](data, max_characters), max_characters)
    except (Invalid, MemoryError):
        raise
    except Exception as error:  # On a damaged file the libraries raise errors of every kind, and some quote it.
        is_text = isinstance(error, UnicodeDecodeError) and suffix not in (".pdf", ".docx")
        raise Invalid(NOT_UTF8 if is_text else f"It is damaged, or not really a {suffix} file.") from None
    if not text:
        raise Invalid("It holds no text." + (" A scan needs text recognition first." if suffix == ".pdf" else ""))
    return text


def _joined(paragraphs: Iterable[str], max_characters: int) -> str:
    text, length = io.StringIO(), 0
    for paragraph in filter(None, map(str.strip, paragraphs)):
        if length:
            length += text.write("\n\n")
        check_length(length := length + len(paragraph), max_characters)
        text.write(paragraph)
    return text.getvalue()


def _decoded(data: bytes) -> TextIO:
    if b"\0" in data:
        raise Invalid(NOT_UTF8)
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")


def _text(data: bytes, max_characters: int) -> Iterable[str]:
    return [_decoded(data).read()]


def _html(data: bytes, max_characters: int) -> Iterable[str]:
    return [html_to_text(_decoded(data).read(), max_characters)]


def _csv(data: bytes, max_characters: int) -> Iterable[str]:
    return csv_paragraphs(_decoded(data))


def _pdf(data: bytes, max_characters: int) -> Iterable[str]:
    from emma.text.documents.pdf import pdf_pages

    return pdf_pages(data)


def _word(data: bytes, max_characters: int) -> Iterable[str]:
    from emma.text.documents.word import word_paragraphs

    return word_paragraphs(data, max_characters)


READERS: dict[str, Callable[[bytes, int], Iterable[str]]] = {
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), _text),
    **dict.fromkeys((".html", ".htm"), _html),
    **dict.fromkeys((".csv", ".tsv"), _csv),
    ".pdf": _pdf,
    ".docx": _word,
}
SUFFIXES = tuple(READERS)
