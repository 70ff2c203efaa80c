"""Phrases that several parts of Emma share."""

from datetime import datetime

from emma.base.levels import Level
from emma.base.phrases import Phrase

LEVEL_NAMES = {
    Level.OPEN: Phrase("open"),
    Level.PRIVATE: Phrase("private"),
    Level.SENSITIVE: Phrase("sensitive"),
    Level.FORBIDDEN: Phrase("forbidden"),
}
WEEKDAYS = (Phrase("Mon"), Phrase("Tue"), Phrase("Wed"), Phrase("Thu"), Phrase("Fri"), Phrase("Sat"), Phrase("Sun"))


def together(*parts: str | Phrase, gap: str = " ") -> Phrase:
    """Returns sentences or a list's items as one phrase, in which each is translated by itself."""
    values = {f"part{number}": part for number, part in enumerate(parts) if part}
    template = gap.join(f"{{{name}}}" for name in values)
    return Phrase(template, **values)


def moment_phrase(moment: datetime) -> Phrase:
    """Returns an exact time for an error. Each catalogue orders the date as its readers do."""
    parts = {"year": moment.year, "month": moment.month, "day": moment.day, "time": f"{moment:%H:%M %Z}"}
    weekday = WEEKDAYS[moment.weekday()]
    return Phrase("{weekday} {year}-{month:02}-{day:02} {time}", weekday=weekday, **parts)
