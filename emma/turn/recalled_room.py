"""Shares the room for what a turn recalls between the person's notes and shared passages."""

from collections.abc import Sequence
from dataclasses import replace

from emma.features.knowledge.library import Passage
from emma.features.memory.lines import listed_sizes
from emma.features.memory.recall import RECALLED_BYTES, Recollection

AT_LEAST = 4  # Notes that are given whatever their size
FOR_ITS_LENGTH = 0.09  # A passage takes the room of several notes, so it has to be this much more relevant.


def sharing_room(notes: Recollection, passages: Sequence[Passage]) -> tuple[Recollection, Sequence[Passage]]:
    """Returns the first notes and the first passages, so that the most relevant of both fit."""
    lines = list(listed_sizes(notes.recalled))
    sizes = [passage.size for passage in passages]
    given_notes, given_passages = min(AT_LEAST, len(lines)), 0
    room = RECALLED_BYTES - sum(lines[:given_notes])
    while True:
        has_note = given_notes < len(lines) and lines[given_notes] <= room
        passage = passages[given_passages] if given_passages < len(passages) else None
        if passage and given_passages and sizes[given_passages] > room:
            passage = None
        if passage and not (has_note and notes.relevance_of(given_notes) > passage.relevance - FOR_ITS_LENGTH):
            room, given_passages = room - sizes[given_passages], given_passages + 1
        elif has_note:
            room, given_notes = room - lines[given_notes], given_notes + 1
        else:
            return replace(notes, recalled=notes.recalled[:given_notes]), passages[:given_passages]
