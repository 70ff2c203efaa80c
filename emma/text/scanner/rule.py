"""A rule is a cheap sign and a careful search. One pass of RE2 tells which searches a text needs, usually none."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import re2

from emma.text.scanner.spans import Kind, Span

# No rule reads further than this to the left of a finding. Streams and windows rely on it.
CONTEXT = 160
_THROUGH_LAST_DIGIT = re.compile("(?s).*[0-9]")


class Rule(NamedTuple):
    kinds: frozenset[Kind]
    # In RE2's syntax. It has to match wherever `find` would find something, and may match more.
    # Keep counted repeats short and few: their states multiply, and past its cache RE2 is fifty times slower.
    sign: str
    # Takes folded text and the stretch to search; it may read the text on both sides.
    find: Callable[[str, int, int], Iterable[Span]]


def compile_signs(signs: Iterable[str]) -> Callable[[bytes], list[int] | None]:
    """Returns a function from UTF-8 to the positions in `signs` of those that occur."""
    patterns = re2.Set.SearchSet()
    for sign in signs:
        patterns.Add(sign)
    patterns.Compile()
    match: Callable[[bytes], list[int] | None] = patterns.Match
    return match


def after_last_digit(text: str) -> int:
    """Returns where to look for the words that name a number. In a row of numbers, each word is then read only once."""
    digits = _THROUGH_LAST_DIGIT.match(text)
    return digits.end() if digits else 0


def utf8(text: str) -> bytes:
    # JSON can carry half of a surrogate pair.
    return text.encode("utf-8", "replace")
