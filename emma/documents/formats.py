"""One reader for each kind of file. The libraries are imported when the first such file comes."""

import io
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

from emma.documents.html import html_to_text
from emma.documents.tables import csv_paragraphs, table_paragraphs
from emma.errors import Invalid

MAX_BYTES = 50_000_000
MAX_CHARACTERS = 20_000_000
MAX_PAGES = 5000
MAX_WORD_MARKUP_BYTES = 50_000_000


def read_document(name: str, data: bytes) -> str:
    """Raises `Invalid` with the cause. A large file takes seconds, so call this off the event loop."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise Invalid("It is not a Markdown, text, HTML, PDF, Word (.docx) or CSV file.", code="unsupported_file")
    if len(data) > MAX_BYTES:
        raise Invalid(f"It is larger than {MAX_BYTES // 10**6} MB. Split it.")
    try:
        text = _joined(READERS[suffix](data))
    except Invalid:
        raise
    except Exception:  # On a damaged file the libraries raise errors of every kind, and some quote the content.
        raise Invalid(f"It is damaged, or not really a {suffix} file.") from None
    if not text:
        raise Invalid("It holds no text." + (" A scan needs text recognition first." if suffix == ".pdf" else ""))
    return text


def _joined(paragraphs: Iterable[str]) -> str:
    kept, size = [], 0
    for paragraph in filter(None, map(str.strip, paragraphs)):
        kept.append(paragraph)
        if (size := size + len(paragraph)) > MAX_CHARACTERS:
            raise Invalid(f"It holds more than {MAX_CHARACTERS:,} characters. Split it.")
    return "\n\n".join(kept)


def _decoded(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        pass
    raise Invalid("It is not UTF-8 text. Save it as UTF-8.")


def _pdf(data: bytes) -> Iterator[str]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its warnings quote the file.
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        if len(pages) > MAX_PAGES:
            raise Invalid(f"It has more than {MAX_PAGES} pages. Split it.")
    except pypdf.errors.FileNotDecryptedError:
        raise Invalid("It is protected by a password. Save a copy without one.") from None
    for page in pages:
        # A broken font table can give lone surrogates, which nothing downstream could store.
        yield page.extract_text().encode(errors="replace").decode().replace("\0", "")


def _word(data: bytes) -> Iterator[str]:
    import zipfile

    import docx
    from docx.table import Table

    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    markup = sum(part.file_size for part in parts if not part.filename.startswith("word/media/"))
    if markup > MAX_WORD_MARKUP_BYTES or sum(part.file_size for part in parts) > 2 * MAX_BYTES:
        raise Invalid(f"It unpacks to more than {MAX_WORD_MARKUP_BYTES // 10**6} MB. Split it.")
    document = docx.Document(io.BytesIO(data))
    headings = {style.style_id for style in document.styles if (style.name or "").startswith(("Heading", "Title"))}
    for block in document.iter_inner_content():
        if isinstance(block, Table):
            yield from table_paragraphs([cell.text for cell in row.cells] for row in block.rows)
        elif text := block.text:
            yield f"# {text}" if block._p.style in headings else text  # `block.style` searches every style each time


READERS: dict[str, Callable[[bytes], Iterable[str]]] = {
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), lambda data: [_decoded(data)]),
    **dict.fromkeys((".html", ".htm"), lambda data: [html_to_text(_decoded(data))]),
    **dict.fromkeys((".csv", ".tsv"), lambda data: csv_paragraphs(_decoded(data))),
    ".pdf": _pdf,
    ".docx": _word,
}
SUFFIXES = tuple(READERS)
