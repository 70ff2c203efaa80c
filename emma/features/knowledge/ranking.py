"""Decides which shared texts are relevant to a question."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from emma.text.search.index import best_of
from emma.text.search.question import word_bonuses

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

NEAR_THE_BEST = 0.5  # By words, a text that scores less than this share of the best one is left out.
MOST_BY_MEANING, NEAREST = 12, 64
BELOW_THE_BEST, BELOW_THE_BEST_NOTE = 0.35, 0.32  # By meaning, how far a text may fall short of each
BELOW_THE_FLOOR = 0.1  # Once something is relevant, the right text is often a weaker match.


def relevant(
    scores: dict[int, float],
    meaning: "Meaning | None",
    vectors: Callable[[Iterable[int]], dict[int, bytes]],
    best_note: float,
    most_by_words: int,
) -> dict[int, float]:
    """Returns ids with their relevance, best first. Without meaning, that is infinite.

    `scores` are by words. `vectors` gives those of some texts and of the nearest.
    """
    if not meaning:
        best = best_of(scores, most_by_words)
        return {id: math.inf for id in best if scores[id] >= NEAR_THE_BEST * scores[best[0]]}
    bonuses = word_bonuses(scores, best_of(scores, MOST_BY_MEANING))
    near = vectors(bonuses)
    similarities = dict(zip(near, meaning.similarities(list(near.values())), strict=True))
    relevance = {id: similarities.get(id, meaning.by_words_alone) + bonuses.get(id, 0) for id in {*near, *bonuses}}
    best = best_of(relevance, MOST_BY_MEANING)
    highest = max(relevance.values(), default=0)
    floor = meaning.floor - BELOW_THE_FLOOR * (max(highest, best_note) >= meaning.floor)
    least = max(floor, highest - BELOW_THE_BEST, best_note - BELOW_THE_BEST_NOTE)
    return {id: relevance[id] for id in best if relevance[id] >= least}
