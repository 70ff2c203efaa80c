"""The text layer of a PDF file."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pypdf

from emma.base.errors import Invalid

MAX_PAGES = 5000
MAX_STREAM_BYTES = 20_000_000
# Pages can share what they draw, so a small file can ask for the same work thousands of times.
MAX_UNPACKING = 100  # Times the file's size
ALLOWANCE_BYTES = 1_000_000

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its warnings quote the file.


def pdf_pages(data: bytes) -> Iterator[str]:
    try:
        with pypdf.apply_configuration(
            array_based_stream_maximum_output_length=MAX_STREAM_BYTES,
            lzw_maximum_output_length=MAX_STREAM_BYTES,
            run_length_maximum_output_length=MAX_STREAM_BYTES,
            zlib_maximum_output_length=MAX_STREAM_BYTES,
            jbig2dec_binary=None,
        ):
            pages = pypdf.PdfReader(io.BytesIO(data)).pages
            if len(pages) > MAX_PAGES:
                raise Invalid(f"It has more than {MAX_PAGES} pages. Split it.")
            _check_unpacked_size(pages, ALLOWANCE_BYTES + MAX_UNPACKING * len(data))
            for page in pages:
                # A broken font table can give lone surrogates, which nothing downstream could store.
                yield page.extract_text().encode(errors="replace").decode().replace("\0", "")
    except pypdf.errors.FileNotDecryptedError:
        raise Invalid("It is protected by a password. Save a copy without one.") from None
    except pypdf.errors.LimitReachedError:
        raise Invalid(f"A part of it is too complex, or unpacks to more than {MAX_STREAM_BYTES // 10**6} MB.") from None


def _check_unpacked_size(pages: Sequence[pypdf.PageObject], limit: int) -> None:
    """Refuses pages that unpack to too much. Unpacking is a hundred times quicker than reading, so it is done first."""
    size = 0
    for page in pages:
        with suppress(AttributeError, KeyError):  # A page with broken contents is read as an empty one.
            size += len(contents.get_data()) if (contents := page.get_contents()) is not None else 0
        if size > limit:
            raise Invalid(f"Its pages unpack to more than {MAX_UNPACKING} times its size.")
