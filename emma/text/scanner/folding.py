"""Makes the plain copy of a text that rules match.

A view is such a copy, with the way back to the original's offsets.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache

INVISIBLE = "\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0000-\U000e007f"
_DASHES = "\u2010\u2011\u2012\u2013\u2212\ufe63"
_DIGITS = "\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u09e6-\u09ef\u0e50-\u0e59\u0ed0-\u0ed9"
# Other spaces, full-width forms and mathematical letters: each stands for one ordinary character.
LOOKALIKES = f"\xa0\u2000-\u200a\u202f\u3000\uff01-\uff5e\U0001d400-\U0001d7ff{_DASHES}{_DIGITS}"
# Letters of the alphabets that put spaces between words. Any other script ends a value that touches it.
LETTERS = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0300-\u052f\u1e00-\u1eff"
TOKEN = f"!-~\xa1-\xbf{LETTERS}"

_INVISIBLE_RUN = re.compile(f"[{INVISIBLE}][{INVISIBLE}]*")
_LOOKALIKE_RUN = re.compile(f"[{LOOKALIKES}][{LOOKALIKES}]*")
_DISGUISED = re.compile(f"[{INVISIBLE}{LOOKALIKES}]")
_PIECE = 2048

# A stretch whose length changed: its start and end in the view, then in the original.
Edit = tuple[int, int, int, int]


class View:
    __slots__ = ("edits", "text")

    def __init__(self, text: str, edits: Sequence[Edit] = ()) -> None:
        self.text = text
        self.edits = edits

    def original(self, start: int, end: int) -> tuple[int, int]:
        return (self._source(start)[0], self._source(end - 1)[1]) if self.edits else (start, end)

    def _source(self, index: int) -> tuple[int, int]:
        """Returns the stretch of the original that one character came from."""
        before = bisect_right(self.edits, (index + 1,))
        if before:
            _, end, source_start, source_end = self.edits[before - 1]
            if index < end:
                return source_start, source_end
            index += source_end - end
        return index, index + 1


def rewrite(text: str, pattern: re.Pattern[str], change: Callable[[str], str]) -> View:
    edits: list[Edit] = []
    shift = 0

    def changed(match: re.Match[str]) -> str:
        nonlocal shift
        new, (start, end) = change(match[0]), match.span()
        if len(new) != end - start:
            edits.append((start + shift, start + shift + len(new), start, end))
            shift += len(new) - (end - start)
        return new

    return View(pattern.sub(changed, text), edits)


def fold(text: str) -> View:
    """Drops invisible characters and makes lookalikes ordinary, each on its own, so pieces fold as the whole does."""
    if text.isascii():
        return View(text)
    if len(text) > _PIECE:
        return _fold_in_pieces(text)
    if not _DISGUISED.search(text):
        return View(text)
    plain = _LOOKALIKE_RUN.sub(lambda run: "".join(map(_ordinary, run[0])), text)
    return rewrite(plain, _INVISIBLE_RUN, lambda _: "")


def _fold_in_pieces(text: str) -> View:
    """Folds a long text piece by piece. ASCII pieces cost nothing, and other threads get to run between the others."""
    pieces, length = [], 0
    edits: list[Edit] = []
    for offset in range(0, len(text), _PIECE):
        piece = fold(text[offset : offset + _PIECE])
        edits += [(a + length, b + length, c + offset, d + offset) for a, b, c, d in piece.edits]
        pieces.append(piece.text)
        length += len(piece.text)
    return View("".join(pieces), edits)


@cache
def _ordinary(character: str) -> str:
    if character in _DASHES:
        return "-"
    if character.isdecimal():
        return str(int(character))
    return unicodedata.normalize("NFKC", character)[0]
