"""Text from bytes, in whatever encoding Windows or Excel saved it."""

import re
from contextlib import suppress
from pathlib import Path

from emma.base.errors import Invalid

# UTF-16 and the Western and East Asian code pages. With more, a short Western text is taken for another.
ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932", "big5hkscs", "gb18030", "cp949"]
# Thai and Cyrillic fill whole words with high bytes. Where none stand together, they are Western accents.
ALPHABETS, HIGH_RUN = ["cp874", "cp1251"], re.compile(rb"[\xa1-\xff]{2}")
UTF_8 = "utf-8-sig"  # With or without a byte order mark
SAMPLE_BYTES = 100_000


def decoded(data: bytes) -> str:
    """Returns the text, which holds no NUL. Raises `Invalid` for what is not text."""
    with suppress(UnicodeDecodeError, LookupError):
        if "\0" not in (text := data.decode(encoding_of(data)).removeprefix("\ufeff")):
            return text
    raise Invalid("It is not text, or it mixes encodings. Save it as UTF-8.")


def read_text(path: Path) -> str:
    """Returns a file's text, with Unix line ends."""
    try:
        return decoded(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
    except Invalid as error:
        raise Invalid(f"{path}: {error.message}") from None


def encoding_of(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return UTF_8
    import chardet

    if len(data) > SAMPLE_BYTES and b"\0" not in data:  # Its one accent can be in its last line.
        data = b"\n".join(line for line in data.splitlines() if not line.isascii())
    candidates = ENCODINGS + ALPHABETS * bool(HIGH_RUN.search(data))
    return chardet.detect(data[:SAMPLE_BYTES], include_encodings=candidates, compat_names=False)["encoding"] or ""
