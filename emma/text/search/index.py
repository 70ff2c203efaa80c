"""Ranked search, at a cost that does not grow with the collection.

FTS5 would not do: its statistics count the rows that a caller may not see, and before SQLite 3.42 a deleted row's
words stay in its segments.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from itertools import chain
from operator import itemgetter
from types import MappingProxyType
from typing import NamedTuple

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.base.responsiveness import paced
from emma.text.search.postings import PostingLists
from emma.text.search.terms import query_terms, term, text_terms

EVERY_DOCUMENT = term("")

# BM25, with a fixed typical length so that an impact never has to be computed again.
SATURATION, LENGTH_EFFECT, TYPICAL_LENGTH = 1.2, 0.3, 30
CONTEXT_WEIGHT = BULK_WEIGHT = 0.5
FULL_IMPACT = 500
TOP_SHELF = 2 * max(Level) + 1

# How many postings a search reads, of bulk and of the rest, rarest terms first. A term that does not fit counts for its
# newest documents.
BUDGET, NEWEST = 2400, 300
# A term in over a quarter of the documents says little, and is read only while the search is still this cheap.
COMMON_SHARE, COMMON_BUDGET = 0.25, 400
QUERY_END = 2000  # Of a longer query, this many characters count at each end.


@dataclass(frozen=True, slots=True)
class IndexedText:
    id: int  # Below 2**32, and higher for newer documents
    text: str
    label: Level = Level.OPEN
    context: str = ""  # Such as a title or a date. It counts for less than the text.
    bulk: bool = False  # One of very many, such as a line of a transcript: it counts for less, and crowds out no other

    @property
    def tier(self) -> int:
        """The group of lists that it is in.

        Levels stand apart, so that a search never reads a byte that a hidden document wrote.
        """
        return 2 * self.label + self.bulk

    @property
    def wording(self) -> "Wording":
        return self.text, self.context, self.bulk


Wording = tuple[str, str, bool]  # All that a document's terms depend on
Analysed = Mapping[Wording, bytes]  # Terms that were worked out beforehand, by `analyse`
NOT_ANALYSED: Analysed = MappingProxyType({})


class Hit(NamedTuple):
    id: int
    score: float


class TextIndex:
    def __init__(self, name: str) -> None:
        self._lists = PostingLists(name)
        self.ddl = (self._lists.ddl,)

    def add(self, tx: Transaction, documents: Iterable[IndexedText], analysed: Analysed = NOT_ANALYSED) -> None:
        self._change(tx, documents, analysed, present=True)

    def remove(self, tx: Transaction, documents: Iterable[IndexedText], analysed: Analysed = NOT_ANALYSED) -> None:
        """Removes documents, each of which must be just as it was added."""
        self._change(tx, documents, analysed, present=False)

    def search(self, tx: Transaction, query: str, clearance: Level, limit: int) -> list[Hit]:
        scores = self.scores(tx, query, clearance)
        return [Hit(document, scores[document]) for document in best_of(scores, limit)]

    def scores(self, tx: Transaction, query: str, clearance: Level) -> dict[int, float]:
        heads = partial(self._lists.heads, tx, highest=2 * clearance + 1)
        return scored(query, heads, partial(self._lists.newest, tx))

    def size(self, tx: Transaction, clearance: Level) -> int:
        return sum(total for _, _, total, _ in self._lists.heads(tx, [EVERY_DOCUMENT], 2 * clearance + 1))

    def has_any_at(self, tx: Transaction, level: Level) -> bool:
        return self._lists.has_list(tx, EVERY_DOCUMENT, 2 * level, 2 * level + 1)

    def with_rarest_word(self, tx: Transaction, phrase: str) -> list[int]:
        """Returns, at every level, the documents that could hold a phrase: all those with the rarest of its terms."""
        wanted = {key for key, weight in text_terms(phrase) if weight == 1} or {EVERY_DOCUMENT}
        heads = self._lists.heads(tx, wanted, TOP_SHELF)
        frequency = dict.fromkeys(wanted, 0)
        for key, _, total, _ in heads:
            frequency[key] += total
        rarest, _ = min(frequency.items(), key=itemgetter(1))
        lists = (self._lists.newest(tx, key, tier, head, total) for key, tier, total, head in heads if key == rarest)
        return [document for postings in lists for document in postings[::2]]

    def _change(self, tx: Transaction, documents: Iterable[IndexedText], analysed: Analysed, *, present: bool) -> None:
        changes: dict[int, dict[int, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
        for document in paced(documents):
            lists, number, wording = changes[document.tier], document.id, document.wording
            pairs = iter(array("Q", analysed.get(wording) or analyse(wording)))
            for key, impact in zip(pairs, pairs, strict=True):
                lists[key][number] = impact if present else 0
        for tier, lists in changes.items():
            self._lists.change(tx, tier, lists)


def scored(
    query: str,
    heads_of: Callable[[Iterable[int]], list[tuple[int, int, int, memoryview]]],
    newest: Callable[[int, int, memoryview, int], Iterable[int]],
) -> dict[int, float]:
    """Scores documents, given ways to read their postings that are like those of `PostingLists`."""
    weights = query_terms(query if len(query) <= 2 * QUERY_END else f"{query[:QUERY_END]} {query[-QUERY_END:]}")
    heads = heads_of((EVERY_DOCUMENT, *weights))
    frequency: dict[int, int] = {}
    for key, _, total, _ in heads:
        frequency[key] = frequency.get(key, 0) + total
    documents = frequency.get(EVERY_DOCUMENT, 0)
    scores: dict[int, float] = {}
    score_of, spending = scores.get, [0, 0]
    for found, key, tier, total, head in sorted([(frequency[h[0]], *h) for h in heads if h[0] in weights]):
        spent = spending[tier % 2]
        left = (BUDGET if found < documents * COMMON_SHARE else COMMON_BUDGET) - spent
        if spent and left < min(total, NEWEST):
            continue
        count = total if total <= left else min(total, NEWEST)
        spending[tier % 2] += count
        weight = weights[key] * math.log(1 + (documents - found + 0.5) / (found + 0.5)) / FULL_IMPACT
        numbers = iter(newest(key, tier, head, count))
        for document, impact in zip(numbers, numbers, strict=True):
            scores[document] = score_of(document, 0) + weight * impact
    return scores


def best_of(scores: dict[int, float], limit: int) -> list[int]:
    """Returns the documents that score highest: best first, and newest first among equals."""
    least = nlargest(limit, scores.values())[-1] if len(scores) > limit > 0 else 0
    best = sorted([(score, document) for document, score in scores.items() if score >= least], reverse=True)
    return [document for _, document in best[:limit]]


def analyse_all(wordings: Iterable[Wording]) -> list[bytes]:
    return list(map(analyse, wordings))


def analyse(wording: Wording) -> bytes:
    """Returns each term and its impact in turn, packed so that they are cheap to bring back from the worker."""
    text, context, bulk = wording
    counts: dict[int, float] = defaultdict(float)
    for key, weight in text_terms(text):
        counts[key] += weight
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * sum(counts.values()) / TYPICAL_LENGTH)
    for key, weight in text_terms(context):
        counts[key] += weight * CONTEXT_WEIGHT
    counts[EVERY_DOCUMENT] = 1
    full = FULL_IMPACT * (BULK_WEIGHT if bulk else 1)
    pairs = ((key, math.ceil(full * count / (count + damping))) for key, count in counts.items())
    return array("Q", chain.from_iterable(pairs)).tobytes()
