"""Searches several spaces as one, by words and by meaning."""

import struct
from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from emma.features.knowledge.ranking import NEAREST, relevant
from emma.features.spaces.contents import Contents, Entry
from emma.features.spaces.door import Space
from emma.text.search.index import scored
from emma.text.search.question import Question

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

MOST_BY_WORDS = 6


def matches(
    spaces: Sequence[tuple[Space, Contents]], question: Question, best_note: float
) -> list[tuple[Space, Entry, float]]:
    """Returns the relevant entries with their relevance, best first. Only the caller's spaces have a say in a score."""
    by_prefix = {contents.prefix: (space, contents) for space, contents in spaces}
    every = [contents for _, contents in spaces]

    def heads(terms: Iterable[int]) -> list[tuple[int, int, int, memoryview]]:
        lists = ((term, at, each.postings.get(term)) for term in terms for at, each in enumerate(every))
        return [(term, 2 * at, len(found) // 2, memoryview(found)) for term, at, found in lists if found]

    def vectors(numbers: Iterable[int]) -> dict[int, bytes]:
        wanted = chain(numbers, _nearest(every, meaning) if meaning else ())
        return {n: vector for n in wanted if (vector := by_prefix[n >> 32][1].vectors.get(n))}

    def found(number: int) -> tuple[Space, Entry, float] | None:
        space, contents = by_prefix[number >> 32]
        entry = contents.entries.get(contents.ids.get(number, ""))
        return (space, entry, relevance[number]) if entry and space.shows(entry) else None

    meaning = question.meaning if any(each.vectors for each in every) else None
    scores = scored(question.words, heads, lambda term, tier, head, count: head[-2 * count :])
    for each in every:
        for number in each.dropped:
            scores.pop(number, None)
    relevance = relevant(scores, meaning, vectors, best_note, MOST_BY_WORDS)
    return list(filter(None, map(found, relevance)))


def _nearest(every: Sequence[Contents], meaning: "Meaning") -> list[int]:
    numbers = array("Q")
    for each in every:
        numbers += each.codes[0]
    codes = b"".join(each.codes[1] for each in every)
    return [numbers[place] for place in meaning.nearest([(_places(len(numbers)), codes)], NEAREST)]


def _places(count: int) -> bytes:
    """Returns the numbers below `count`, packed as the ids of `Meaning.nearest`."""
    return _counting_to(1 << count.bit_length())[: 4 * count]


@lru_cache(maxsize=4)
def _counting_to(count: int) -> bytes:
    return struct.pack(f"<{count}I", *range(count))
