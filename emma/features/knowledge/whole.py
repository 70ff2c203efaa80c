"""Gives a shared document as a whole, when a message asks for that: "summarise the handbook"."""

from collections.abc import Sequence

from emma.text.search.terms import main_terms
from emma.text.search.unindexed import evenly

MOST_DOCUMENTS = 3
WRAPPING_BYTES = 110  # Around each passage, with the mark of a gap
GAP = "[A part is left out here.]"


def is_called(name: str, topic: frozenset[int]) -> bool:
    """Returns whether a document's name holds every term of a topic."""
    return topic <= main_terms(name.replace("_", " "))


def sample(passages: Sequence[str], room: int) -> dict[int, str]:
    """Returns by position all passages if they fit so many bytes, or else an even spread that marks its gaps.

    An empty passage is one that may not be shown.
    """
    sizes = [len(passage.encode()) + WRAPPING_BYTES for passage in passages]
    count = min(len(sizes), max(0, room) // WRAPPING_BYTES)
    while count > 1 and sum(sizes[at] for at in evenly(len(sizes), count)) > room:
        count -= 1
    chosen = {at: passages[at] for at in evenly(len(sizes), count) if passages[at]}
    return {at: text if at + 1 in chosen or at + 1 == len(sizes) else f"{text}\n{GAP}" for at, text in chosen.items()}
