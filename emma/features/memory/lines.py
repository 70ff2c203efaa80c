"""Writes a note as a line for a person or the model to read."""

from datetime import datetime, tzinfo

from emma.homes.notes import Note
from emma.text.search.terms import UNSPACED_RUN, folded, query_pieces, query_terms
from emma.text.translations import ENGLISH, Translator


def line(note: Note, zone: tzinfo, length: int, query: str = "", say: Translator = ENGLISH) -> str:
    """Formats a note as a person or the model reads it."""
    text = excerpt(note.text, length, query)
    if note.kind == "segment":
        speaker = " ".join(filter(None, (note.speaker or say("Someone"), note.emotion and f"({note.emotion})")))
        return f"{speaker}, {note.date_in(zone)}: {text}"
    if note.kind == "entity":
        text = f"{text} ({note.type})"
    elif note.kind == "promise" and note.done:
        text = say("Promise, kept: {text}", text=text)
    elif note.kind == "promise" and note.due is not None:
        due = f"{datetime.fromtimestamp(note.due, zone):%Y-%m-%d %H:%M}"
        text = say("Promise, due {due}: {text}", due=due, text=text)
    elif note.kind == "promise":
        text = say("Promise: {text}", text=text)
    return say("Unconfirmed: {text}", text=text) if note.pending else text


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
