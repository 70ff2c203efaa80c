"""Shares the room for what a turn recalls between the person's notes and shared passages.

The person waits while the model reads it, so each text has to earn its bytes by its chance of being the right one.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from emma.features.knowledge.library import Passage
from emma.features.memory.lines import listed_sizes
from emma.features.memory.recall import RECALLED_BYTES, Recollection

AT_LEAST = 4  # Notes that are given in any case, as the first passage is
SPREAD = 0.08  # A text that is this much more relevant is e times as likely to be the right one.
LIFT_FOR_A_PASSAGE = 0.035  # It says several things, so its similarity to any one question is lower.
LEAST_CHANCE_A_BYTE = 2e-5


def sharing_room(notes: Recollection, passages: Sequence[Passage]) -> tuple[Recollection, Sequence[Passage]]:
    """Returns the notes and the passages that are worth their room, in the order that they came in."""
    count = len(notes.recalled)
    sizes = [*listed_sizes(notes.recalled), *(passage.size for passage in passages)]
    relevance = [*(notes.relevance or [1] * count), *(each.relevance + LIFT_FOR_A_PASSAGE for each in passages)]
    worth = [chance / size for chance, size in zip(_chances(relevance), sizes, strict=True)]
    given = {*range(min(AT_LEAST, count)), *([count] if passages else [])}
    room = RECALLED_BYTES - sum(sizes[at] for at in given)
    for at in sorted(range(len(sizes)), key=lambda at: (-worth[at], at < count)):
        if at not in given and sizes[at] <= room and worth[at] >= LEAST_CHANCE_A_BYTE:
            given.add(at)
            room -= sizes[at]
    kept = [line for at, line in enumerate(notes.recalled) if at in given]
    return replace(notes, recalled=kept), [passage for at, passage in enumerate(passages, count) if at in given]


def _chances(relevance: Sequence[float]) -> list[float]:
    """Returns each text's share of the chance. One that was not ranked by meaning comes before all that were."""
    odds = [math.exp(each / SPREAD) if each < 1 else math.inf for each in relevance]
    total = sum(filter(math.isfinite, odds)) or 1
    return [each / total for each in odds]
