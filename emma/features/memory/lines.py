"""Writes a note as a line for a person or the model to read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo

from emma.homes.notes import Note
from emma.text.search.terms import UNSPACED_RUN, folded, query_pieces, query_terms
from emma.text.translations import Translator

DAY = re.compile(r"\d{4}-\d\d-\d\d: ")


def line(note: Note, zone: tzinfo, length: int, query: str = "", *, say: Translator) -> str:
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


def listed(lines: Iterable[str]) -> str:
    """Lists lines for the model. Those of one day stand under one date, which costs half as many tokens as a note."""
    by_day: dict[str, list[str]] = defaultdict(list)
    for each in lines:
        day, text = _day_and_text(each)
        by_day[day].append(text)
    items = by_day.pop("", [])
    for day, texts in by_day.items():
        items.append(day + texts[0] if len(texts) == 1 else "\n - ".join([day.strip(), *texts]))
    return "\n".join(f"- {item}" for item in items)


def listed_sizes(lines: Iterable[str]) -> Iterator[int]:
    """Yields how many bytes each line adds to `listed`, once that is written as JSON."""
    days = set()
    for each in lines:
        day, text = _day_and_text(each)
        yield len((text if day in days else each).encode()) + len(r"\n - ")
        days.add(day)


def _day_and_text(line: str) -> tuple[str, str]:
    return (day[0], line[day.end() :]) if (day := DAY.match(line)) else ("", line)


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
