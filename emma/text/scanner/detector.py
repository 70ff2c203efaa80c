"""The rules for one choice of kinds, run over a text."""

import re
from collections.abc import Iterator
from functools import lru_cache

import re2

from emma.text.scanner import addresses, credentials, identifiers, numbers, tokens
from emma.text.scanner.folding import INVISIBLE, LOOKALIKES, TOKEN, fold
from emma.text.scanner.rule import CONTEXT, compile_signs, utf8
from emma.text.scanner.spans import SECRETS, Kind, Span, merged

_RULES = (*tokens.RULES, *credentials.RULES, *addresses.RULES, *identifiers.RULES, *numbers.RULES)
# Small enough that most windows need few rules, and that no search keeps other threads waiting.
_WINDOW = 2048
_WINDOW_END = re.compile(rf"\n|[^{TOKEN}ー](?<![0-9A-Z().+-].)(?=[^ 0-9(.ー-])(?![A-Za-z0-9]{{1,4}}\b)")
BREAK = re.compile(f"[^{TOKEN}]")


class Detector:
    def __init__(self, kinds: frozenset[Kind], own_secrets: tuple[str, ...], live_only: bool) -> None:
        self.kinds = kinds
        self.live_only = live_only  # Leaves out examples, and whatever only the words before it make a secret
        self.own_secrets = own_secrets if Kind.SECRET in kinds else ()
        self.unfinished_secrets = tuple(
            secret[: edge.end()] for secret in self.own_secrets for edge in BREAK.finditer(secret[:-1])
        )
        self._rules = [rule for rule in (tokens.LIVE_RULES if live_only else _RULES) if rule.kinds & kinds]
        signs = [rule.sign for rule in self._rules]
        signs.append("|".join(["PRIVATE KEY", f"[{INVISIBLE}{LOOKALIKES}]", *map(re2.escape, self.own_secrets)]))
        self._signs = compile_signs(signs)
        # What makes a stream look closely: a sign, or the beginning of one that goes on past a space.
        first_words = (re2.escape(BREAK.split(secret)[0] or secret[0]) for secret in self.own_secrets)
        digits = [] if kinds <= SECRETS else ["[0-9]"]
        cues = [] if live_only else [credentials.CUE_SIGN]
        self.stirs = compile_signs([*signs, *cues, "BEGIN", *first_words, *digits])

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles as its arguments, so that each process compiles it once."""
        return detector_for, (self.kinds, self.own_secrets, self.live_only)

    def suspect_length(self, text: str) -> int:
        stretches = (text[start : start + _WINDOW] for start in range(0, len(text), _WINDOW))
        return sum(len(stretch) for stretch in stretches if self._signs(utf8(stretch)))

    def scan(self, text: str) -> list[Span]:
        if len(text) <= _WINDOW:
            signs = self._signs(text.encode("utf-8", "replace"))
            if not signs:
                return []
            if len(self._rules) not in signs:
                found = self._search(text, 0, len(text), signs)
                return merged(found) if len(found) > 1 else found
        view = fold(text)
        found = list(self._unbounded(view.text)) if Kind.SECRET in self.kinds else []
        for start, end in _windows(view.text):
            if signs := self._signs(utf8(view.text[max(0, start - CONTEXT) : end])):
                found += self._search(view.text, start, end, signs)
        return [Span(*view.original(start, end), kind) for start, end, kind in merged(found)]

    def _search(self, text: str, start: int, end: int, signs: list[int]) -> list[Span]:
        found = []
        for find in {self._rules[sign].find for sign in signs if sign < len(self._rules)}:
            found += [span for span in find(text, start, end) if span.kind in self.kinds and span.end > start]
        return found

    def _unbounded(self, text: str) -> Iterator[Span]:
        """Finds private keys and Emma's own secrets.

        These may cross any window's edge. They are plain searches for a string, which are quick at any size.
        """
        yield from tokens.find_private_keys(text)
        for secret in self.own_secrets:
            position = text.find(secret)
            while position >= 0:
                yield Span(position, position + len(secret), Kind.SECRET)
                position = text.find(secret, position + len(secret))


@lru_cache(maxsize=32)
def detector_for(kinds: frozenset[Kind], own_secrets: tuple[str, ...], live_only: bool) -> Detector:
    return Detector(kinds, own_secrets, live_only)


def _windows(text: str) -> Iterator[tuple[int, int]]:
    """Stretches that end where no finding can go on."""
    start, position = 0, _WINDOW
    while edge := _WINDOW_END.search(text, position):
        position = edge.end()
        if edge[0] == "\n" or not credentials.quote_is_open(text, position):
            yield start, position
            start = position
        position += _WINDOW
    yield start, len(text)
