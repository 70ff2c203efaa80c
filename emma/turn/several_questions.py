"""Joins what was found for a message with what was found for each of the questions in it.

One vector for two subjects leans to one of them, and then the other's answer falls too far below the best.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from emma.features.knowledge.library import Passage
from emma.features.memory.recall import Recollection

NEAR_THE_BEST = 0.15  # What a single question adds has to be this close to its best match.


class Found(NamedTuple):
    notes: Recollection
    passages: Sequence[Passage]


def together(whole: Found, parts: Sequence[Found]) -> Found:
    """Returns all that was found, with the passages best first. Each question's best match is sure of its room."""
    lines, passages = _lines(whole.notes), {passage: passage.relevance for passage in whole.passages}
    top = _best(whole)
    for part in parts:
        best = _best(part)
        for line, relevance in _lines(part.notes).items():
            if relevance >= best - NEAR_THE_BEST:
                lines[line] = max(lines.get(line, 0), min(1, _lifted(relevance, best, top)))
        for passage in part.passages:
            if passage.relevance >= best - NEAR_THE_BEST:
                passages[passage] = max(passages.get(passage, 0), _lifted(passage.relevance, best, top))
    notes = replace(whole.notes, recalled=list(lines), relevance=list(lines.values())) if parts else whole.notes
    ranked = sorted(passages.items(), key=lambda pair: -pair[1])
    return Found(notes, [replace(passage, relevance=relevance) for passage, relevance in ranked])


def _lines(notes: Recollection) -> dict[str, float]:
    return dict(zip(notes.recalled, notes.relevance or [1] * len(notes.recalled), strict=True))


def _best(found: Found) -> float:
    """Returns the highest relevance of what was ranked by meaning."""
    relevances = (found.notes.best, *(passage.relevance for passage in found.passages))
    return max(filter(math.isfinite, relevances))


def _lifted(relevance: float, best: float, top: float) -> float:
    """Returns a relevance as if its question had matched as well as the whole message did."""
    return math.inf if relevance >= best else relevance + top - best
