"""Search by words in texts that have no index, and a way to sample them."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence

from emma.text.search.index import FULL_IMPACT, QUERY_END, analyse
from emma.text.search.terms import query_terms


def word_scores(texts: Sequence[str], query: str) -> dict[int, float]:
    """Returns, by position, the scores that the index would give the texts that match. It is linear in them."""
    weights, matches = query_terms(query[-2 * QUERY_END :]), []
    for position, text in enumerate(texts if weights else ()):
        pairs = iter(array("Q", analyse((text, "", False))))
        matches += [(position, key, impact) for key, impact in zip(pairs, pairs, strict=True) if key in weights]
    frequency, scores = Counter(key for _, key, _ in matches), dict[int, float]()
    for position, key, impact in matches:
        rarity = math.log(1 + (len(texts) - frequency[key] + 0.5) / (frequency[key] + 0.5))
        scores[position] = scores.get(position, 0) + weights[key] * rarity * impact / FULL_IMPACT
    return scores


def evenly(length: int, count: int) -> Iterator[int]:
    """Yields at most so many positions at equal distances, from the first to the last."""
    count = min(count, length)
    return (round(step * (length - 1) / max(1, count - 1)) for step in range(count))
