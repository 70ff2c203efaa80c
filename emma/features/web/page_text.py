"""Takes the main text out of what an address gave. The page decides what this costs, so run it in the worker."""

import logging
import warnings
from contextlib import suppress
from email.message import Message
from mimetypes import guess_extension
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from emma.base.decoding import decoded
from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents import SUFFIXES, html_to_text, read_document

HTML_TYPES = ("text/html", "application/xhtml+xml")
MOST_CHARACTERS = 250_000
CUT = "\n\n(The rest is too long to read.)"


def text_of_page(url: str, content_type: str, body: bytes) -> str:
    header = Message()
    header["Content-Type"] = content_type or "text/html"
    kind, charset = header.get_content_type(), header.get_content_charset()
    suffixes = (guess_extension(kind), PurePosixPath(urlsplit(url).path).suffix.lower())
    if body.startswith(b"%PDF-"):
        text = read_document("page.pdf", body)
    elif kind in HTML_TYPES:
        text = _main_text(url, _as_text(body, charset))
    elif kind.startswith("text/") or kind.endswith(("json", "xml")):
        text = _as_text(body, charset)
    elif suffix := next((each for each in suffixes if each in SUFFIXES), None):
        text = read_document(f"page{suffix}", body)
    else:
        raise Invalid(Phrase("It is not a page or a document that I can read."))
    if not (text := text.encode(errors="replace").decode().replace("\0", "").strip()):
        raise Invalid(Phrase("The page has no text. It may need a browser that runs scripts."))
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + CUT


def _as_text(body: bytes, charset: str | None) -> str:
    if charset:
        with suppress(LookupError, UnicodeError):
            return body.decode(charset)
    return decoded(body)


def _main_text(url: str, html: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # About SOCKS, for a downloader that Emma does not use
        import trafilatura
        from trafilatura.meta import reset_caches

    for library in ("trafilatura", "htmldate", "courlan"):  # They would log addresses and text.
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    try:
        text = trafilatura.extract(html, url, output_format="markdown", include_links=True, include_comments=False)
    finally:
        reset_caches()  # A worker keeps nothing of its input.
    return text or html_to_text(html)
