"""What memory brings to a turn."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from itertools import pairwise

from emma.base.levels import Level
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.briefing import briefing
from emma.features.memory.ranking import search
from emma.homes import notes
from emma.homes.notes import OF_KIND, Note
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Message
from emma.text.search.restatements import Restatements
from emma.text.search.terms import UNSPACED_RUN, folded, query_pieces, query_terms

MOST_NOTES = 8
NOTE_LENGTH, BRIEF_LENGTH = 500, 160  # The search tool gives more of a long note.
MOST_UNKNOWN_MESSAGES = 40


def recall(tx: HomeTransaction, words: str, *, opening: bool) -> list[str]:
    """Returns the lines that the model is given: the best matches first, and the briefing if a conversation opens."""
    found = tx.choose(lambda: _matches_and_newest(tx, words))
    briefed = [note for note in briefing(tx) if note not in found] if opening else []
    is_dated = any(note.kind in ("segment", "promise") for note in (*found, *briefed))
    zone = time_zone(read_profile(tx)) if is_dated else UTC
    return [line(note, zone, NOTE_LENGTH, words) for note in found] + [line(n, zone, BRIEF_LENGTH) for n in briefed]


def recall_behind(tx: HomeTransaction, unknown: Sequence[Message]) -> None:
    """Reads the sensitive notes that may lie behind replies which a client sends and Emma did not store.

    Such a reply was stopped, edited or never kept. It counts as made from what its question would recall now, and
    from what it restates.
    """

    def behind(question: str, reply: str) -> list[Note]:
        alike = search(tx, reply, MOST_NOTES)
        restated = Restatements({note.key: note.text for note in alike}, recorded=True).sources_in(reply, question)
        found = [*search(tx, question, MOST_NOTES), *(note for note in alike if note.key in restated)]
        return [note for note in found if note.label is Level.SENSITIVE]

    if notes.any_at(tx, Level.SENSITIVE):
        pairs = pairwise([Message("user"), *unknown[-MOST_UNKNOWN_MESSAGES:]])
        tx.choose(lambda: [note for q, a in pairs if a.role == "assistant" for note in behind(q.text, a.text)])


def _matches_and_newest(tx: HomeTransaction, words: str) -> list[Note]:
    found = search(tx, words, MOST_NOTES)
    if len(found) == MOST_NOTES:
        return found
    # "What do you know about me?" matches nothing, and a few memories are all worth having.
    newest = notes.newest(tx, OF_KIND, MOST_NOTES, kind="memory")
    # Not a sensitive one, which would make every reply sensitive.
    return [*found, *(note for note in newest if note not in found and note.label < Level.SENSITIVE)][:MOST_NOTES]


def line(note: Note, zone: tzinfo, length: int, query: str = "") -> str:
    """Formats a note as a person or the model reads it."""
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
    """Returns the stretch that shares most with the query, marked where it is cut."""
    if len(text) <= length:
        return text
    # Unspaced scripts are searched for as they are, since hashing each pair of their characters is slow.
    pieces, wanted = query_pieces(query[:length]), query_terms(UNSPACED_RUN.sub(" ", query[:length])).keys()

    def shared(start: int) -> int:
        stretch = folded(text[start : start + length])
        words = wanted & query_terms(UNSPACED_RUN.sub(" ", stretch)).keys() if wanted else ()
        return len(words) + (0 if stretch.isascii() else sum(map(stretch.__contains__, pieces)))

    starts = range(0, len(text) - length // 2, length // 2) if wanted or pieces else [0]
    start = max(starts, key=shared)
    return f"{'…' * bool(start)}{text[start : start + length]}{'…' * (start + length < len(text))}"
