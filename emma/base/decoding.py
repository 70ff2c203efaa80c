"""Text from bytes, in whatever encoding Windows or Excel saved it."""

from contextlib import suppress
from pathlib import Path

from emma.base.errors import Invalid
from emma.base.phrases import Phrase

# A few words fit many code pages, so those of Emma's own languages get a head start over Windows' others.
USUAL, HEAD_START = ["utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932", "big5hkscs", "cp874"], 0.05
OTHERS = ["gb18030", "cp949", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"]
UTF_8 = "utf-8-sig"  # With or without a byte order mark
SAMPLE_BYTES = 100_000


def decoded(data: bytes) -> str:
    """Returns the text, which holds no NUL. Raises `Invalid` for what is not text."""
    with suppress(UnicodeDecodeError, LookupError):
        if "\0" not in (text := data.decode(encoding_of(data)).removeprefix("\ufeff")):
            return text
    raise Invalid(Phrase("It is not text, or it mixes encodings. Save it as UTF-8."))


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
    # Taiwan's Big5 has none of Hong Kong's additions, whose bytes are those of common Japanese characters.
    usual = USUAL if "\ufffd" not in data[:SAMPLE_BYTES].decode("cp950", "replace")[:-1] else set(USUAL) - {"big5hkscs"}
    guesses = chardet.detect_all(
        data[:SAMPLE_BYTES], ignore_threshold=True, include_encodings=USUAL + OTHERS, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + HEAD_START * (guess["encoding"] in usual))
    return best["encoding"] or ""
