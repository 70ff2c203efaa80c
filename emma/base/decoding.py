"""Text from bytes, in whatever encoding Windows or Excel saved it."""

from contextlib import suppress
from pathlib import Path

from emma.base.errors import Invalid

# UTF-16, and the code page of each language that Windows is sold in. The rest only lead the detector astray.
ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "cp874", "cp932", "gb18030", "cp949", "big5hkscs"]
ENCODINGS += [f"cp{page}" for page in range(1250, 1258)]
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
            return "utf-8-sig"
    import chardet

    # The one accent in a long file can be in its last line.
    telling = data if b"\0" in data else b"\n".join(line for line in data.splitlines() if not line.isascii())
    return chardet.detect(telling[:SAMPLE_BYTES], include_encodings=ENCODINGS, compat_names=False)["encoding"] or ""
