"""What memory brings to a turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from emma.homes.clearance import HomeTransaction
from emma.levels import Level
from emma.memory.briefing import briefing
from emma.memory.notes import NEWEST, Note, highest_label, select
from emma.memory.ranking import search
from emma.memory.screen import Screen, screen_of
from emma.rules.profile import read_profile, time_zone
from emma.search.terms import query_terms

MOST_NOTES = 8
NOTE_LENGTH, BRIEF_LENGTH = 500, 160  # The search tool gives more of a long note.


@dataclass(frozen=True, slots=True)
class Recollection:
    notes: Sequence[str]  # Best first
    briefing: Sequence[str]
    label: Level  # The highest among what was used
    screen: Screen | None


def recall(tx: HomeTransaction, words: str, *, opening: bool) -> Recollection:
    screen = screen_of(tx)
    notes = search(tx, words, MOST_NOTES, screen)
    if len(notes) < MOST_NOTES:
        # "What do you know about me?" matches nothing, and a few memories are all worth having.
        newest = select(tx, NEWEST, screen, MOST_NOTES, kind="memory")
        # Not a sensitive one, which would make every reply sensitive.
        notes = [*notes, *(note for note in newest if note not in notes and note.label < Level.SENSITIVE)][:MOST_NOTES]
    briefed = [note for note in briefing(tx, screen) if note not in notes] if opening else []
    used = [*notes, *briefed]
    zone = time_zone(read_profile(tx)) if any(note.kind in ("segment", "promise") for note in used) else UTC
    return Recollection(
        [line(note, zone, NOTE_LENGTH, words) for note in notes],
        [line(note, zone, BRIEF_LENGTH) for note in briefed],
        highest_label(used),
        screen,
    )


def line(note: Note, zone: tzinfo, length: int, query: str = "") -> str:
    """A note as a person or the model reads it."""
    text = excerpt(note.text, length, query)
    if note.kind == "segment":
        speaker = " ".join(filter(None, (note.speaker or "Someone", note.emotion and f"({note.emotion})")))
        return f"{speaker}, {datetime.fromtimestamp(note.time, zone):%Y-%m-%d}: {text}"
    if note.kind == "entity":
        text = f"{text} ({note.type})"
    elif note.kind == "promise":
        due = "" if note.due is None else f", due {datetime.fromtimestamp(note.due, zone):%Y-%m-%d %H:%M}"
        text = f"Promise{', kept' if note.done else due}: {text}"
    return f"Unconfirmed: {text}" if note.pending else text


def excerpt(text: str, length: int, query: str = "") -> str:
    """The stretch that shares most with the query, marked where it is cut."""
    if len(text) <= length:
        return text
    wanted = query_terms(query[:length]).keys()
    starts = range(0, len(text) - length // 2, length // 2) if wanted else [0]
    start = max(starts, key=lambda start: len(wanted & query_terms(text[start : start + length]).keys()))
    return f"{'…' * bool(start)}{text[start : start + length]}{'…' * (start + length < len(text))}"
