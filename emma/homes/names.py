"""Finds entities' names in text, however they are cased, spaced or accented."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

from ahocorasick_rs import AhoCorasick, Implementation

from emma.base.levels import Level
from emma.text.search.terms import UNSPACED, UNSPACED_LETTER, WORD, folded, words_of

# A name this long also counts inside a word, as in a plural or a compound. A shorter one would be found everywhere.
DISTINCTIVE = 5
STRETCH = 512  # Characters searched at a time

NEEDLESS_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")

Named = tuple[str, Level]


class _Matcher:
    def __init__(self, patterns: Sequence[Named]) -> None:
        self.patterns = patterns
        self._automaton = AhoCorasick([p for p, _ in patterns], implementation=Implementation.ContiguousNFA)
        self._longest = max((len(pattern) for pattern, _ in patterns), default=0)

    def find(self, spelling: str, offset: int) -> list[tuple[Level, int, int]]:
        """Returns the names that begin in one stretch."""
        stretch = spelling[offset : offset + STRETCH + self._longest]
        found = self._automaton.find_matches_as_indexes(stretch, overlapping=True)
        return [
            (self.patterns[index][1], offset + start, offset + end) for index, start, end in found if start < STRETCH
        ]


class GuardedNames:
    """Names, each with the level below which it may not be spoken."""

    def __init__(self, names: Sequence[Named], earlier: Self | None = None) -> None:
        self.highest: Level = max([earlier.highest if earlier else Level.OPEN, *(level for _, level in names)])
        self._matchers: list[_Matcher] = list(earlier._matchers) if earlier else []
        patterns = [(pattern, level) for name, level in names for pattern in _patterns(name)]
        # Each matcher is several times the size of the next, so adding names one by one seldom rebuilds a large one.
        while self._matchers and len(self._matchers[-1].patterns) <= 4 * len(patterns):
            patterns += self._matchers.pop().patterns
        self._matchers.append(_Matcher(patterns))

    def level_of(self, text: str) -> Level:
        """Returns the highest level among the names that a text mentions."""
        return self.level_in(spelled(text)) if self.highest else Level.OPEN

    def level_in(self, spelling: str) -> Level:
        """Does the same for a text that `spelled` has been through."""
        return max([level for level, _, _ in self._find(spelling)], default=Level.OPEN)

    def spans(self, text: str, above: Level) -> list[tuple[int, int]]:
        """Returns where names above a level stand in a text in NFKC, in order. They may overlap."""
        spelling, places = _spelled_with_places(text)
        return sorted(
            (places[start + (spelling[start] == " ")], places[end - 1 - (spelling[end - 1] == " ")] + 1)
            for level, start, end in self._find(spelling)
            if level > above
        )

    def _find(self, spelling: str) -> list[tuple[Level, int, int]]:
        found = []
        for offset in range(0, len(spelling), STRETCH):
            for matcher in self._matchers:
                found += matcher.find(spelling, offset)
            # Names inside names can match hundreds of times at each character. Such a text counts as one name.
            if len(found) > offset + STRETCH:
                return [(self.highest, 0, len(spelling))]
        return found


def spelled(text: str) -> str:
    """Returns a text's folded words, with a space at each edge of a word."""
    spelling = f" {' '.join(words_of(text))} "
    return spelling if spelling.isascii() else NEEDLESS_SPACE.sub("", spelling)


def _spelled_with_places(text: str) -> tuple[str, list[int]]:
    """Returns what `spelled` does, with the place in `text` of each character."""
    plain = {character: folded(character) for character in set(text)}
    pieces = [plain[character] for character in text]
    origins = [place for place, piece in enumerate(pieces) for _ in piece]
    spelling, places = [" "], [0]
    for word in WORD.finditer("".join(pieces)):
        if len(spelling) > 1 and UNSPACED_LETTER.match(word[0]) and UNSPACED_LETTER.match(spelling[-2]):
            del spelling[-1], places[-1]
        spelling += [word[0], " "]
        places += [*origins[word.start() : word.end()], 0]
    return "".join(spelling), places


def _patterns(name: str) -> Iterator[str]:
    core = spelled(name).strip()
    if not core:
        return
    before, after = ("" if _may_join(edge, core) else " " for edge in (core[0], core[-1]))
    yield f"{before}{core}{after}"
    if after:
        yield f"{before}{core}s "


def _may_join(edge: str, name: str) -> bool:
    return bool(UNSPACED_LETTER.match(edge)) or (len(name) >= DISTINCTIVE and not edge.isdigit())
