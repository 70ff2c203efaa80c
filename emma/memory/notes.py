"""Notes, and the one way in which they are read for a caller."""

import time
from collections.abc import Iterable
from datetime import datetime, tzinfo
from functools import cache
from typing import Any, Literal

import msgspec

from emma.errors import Invalid, NotFound
from emma.homes.clearance import HomeTransaction
from emma.ids import digest, new_id
from emma.levels import Level
from emma.memory.screen import Screen
from emma.search import Document
from emma.search.terms import folded

Kind = Literal["memory", "segment", "entity", "relation", "promise"]

MAX_TEXT = 20_000
MAX_NAME = 200


class Note(msgspec.Struct, array_like=True):
    kind: Kind
    text: str  # An entity's is its name, and a relation's is its two ends with its type between them
    own_label: Level  # From the person, their surface or a detector
    id: str = msgspec.field(default_factory=lambda: new_id(10))  # A segment's is its client's
    time: float = msgspec.field(default_factory=lambda: time.time())
    key: int = 0
    label: Level = Level.FORBIDDEN  # The one in force: see `emma.memory.keeping`
    pinned: int = False  # The person has kept it at its own label, whatever it mentions
    pending: int = False
    origin: int | None = None  # The key of the note in which the model found this one, until it is confirmed
    session_id: str | None = None
    speaker: str | None = None
    emotion: str | None = None
    type: str | None = None  # An entity's or a relation's
    source: str | None = None
    target: str | None = None
    due: float | None = None
    done: int = False

    @property
    def identity(self) -> str:
        """Saving a note with the same identity again makes no second one."""
        if self.kind == "segment":
            return digest(self.kind, self.session_id or "", self.id)[:20]
        text = self.text if self.kind == "memory" else folded(self.text)
        return digest(self.kind, text, folded(self.type or ""), str(self.due and round(self.due)))[:20]

    @property
    def wording(self) -> str:
        """Everything in it that could name an entity."""
        own_id = self.id if self.kind == "segment" else None
        return "\n".join(filter(None, (self.text, self.speaker, self.emotion, self.type, self.session_id, own_id)))

    @property
    def document(self) -> Document:
        if self.kind == "segment":
            day = time.strftime("%d %B %Y", time.gmtime(self.time)).lstrip("0")
            return Document(self.key, self.text, self.label, f"{self.speaker or ''} {day}", bulk=True)
        return Document(self.key, self.text, self.label, self.type or "")


def relation(source: str, type: str, target: str, label: Level) -> Note:
    source, type, target = source.strip(), type.strip(), target.strip()
    return Note(
        "relation", f"{source} {type.replace('_', ' ')} {target}", label, source=source, type=type, target=target
    )


def timestamp(moment: datetime, zone: tzinfo) -> float:
    """A time without an offset is in the person's own zone."""
    if not 1000 <= moment.year <= 9000:
        raise Invalid("A time must be between the years 1000 and 9000.")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def newest(*conditions: str) -> str:
    """For `select`. The index is in order of time only within a kind and a level, so each gives its own newest."""
    order = "ORDER BY time DESC, key DESC"
    each = (
        # Through the caller's view SQLite would sort the whole level. The rows themselves still come through it.
        f"SELECT * FROM (SELECT key FROM main.notes WHERE {condition} AND label = {level} {order} LIMIT :limit)"
        for condition in conditions
        for level in range(Level.FORBIDDEN)
    )
    return f"key IN ({' UNION ALL '.join(each)}) {order}"


FIELDS = Note.__struct_fields__
BY_KEYS = "key IN (SELECT value FROM json_each(:keys))"
OF_KIND = "kind = :kind AND pending = 0"
NEWEST = newest(OF_KIND)
PENDING = newest(*(f"kind = '{kind}' AND pending = 1" for kind in ("entity", "relation", "promise")))
DUE = f"{OF_KIND} AND NOT done AND coalesce(due, 0) <= :until ORDER BY due NULLS LAST, key"
IN_SESSION = "session_id = :session_id ORDER BY key"

_DECODER = msgspec.json.Decoder(list[Note])


def select(tx: HomeTransaction, where: str, screen: Screen | None, limit: int, /, **values: Any) -> list[Note]:
    """The first notes that the caller may see. What the screen drops leaves no gap to be noticed."""
    reach = limit
    while True:
        found = within_clearance(tx, f"{where} LIMIT :limit", limit=reach, **values)
        notes = screened(found, screen)
        if len(notes) >= limit or len(found) < reach:
            return notes[:limit]
        reach *= 2


def within_clearance(tx: HomeTransaction, where: str, /, **values: Any) -> list[Note]:
    """These have yet to be `screened`."""
    return _DECODER.decode(tx.execute(_query("notes", where), **values).fetchone()[0])


def at_any_level(tx: HomeTransaction, where: str, /, **values: Any) -> list[Note]:
    """For upkeep. These must not reach the caller."""
    return _DECODER.decode(tx.execute(_query("main.notes", where), **values).fetchone()[0])


def screened(notes: list[Note], screen: Screen | None) -> list[Note]:
    """A label already covers the names that the index could find. This catches a name inside a longer word."""
    if screen is None:
        return notes
    for note in notes:
        if note.pinned:
            note.text = screen(note.text)
    return [note for note in notes if not screen.hides(note.wording)]


def find(tx: HomeTransaction, note_id: str, kind: Kind | None = None) -> Note:
    """A note to change or forget. A segment's id will do only if no other session has it too."""
    notes = [note for note in changeable(tx, "id = :id", id=note_id) if kind in (None, note.kind)]
    if len(notes) == 1:
        return notes[0]
    raise NotFound(f"No {kind or 'memory'} of yours has that id here.")


def changeable(tx: HomeTransaction, where: str, /, **values: Any) -> list[Note]:
    """Those within the clearance, and for a fully cleared caller the forbidden too. Their text is not to be shown."""
    return (at_any_level if tx.clearance >= Level.SENSITIVE else within_clearance)(tx, where, **values)


def forbidden_ids(tx: HomeTransaction, kind: Kind) -> list[str]:
    """Their ids are all that is ever shown of them, and a lower surface does not learn that they exist."""
    if tx.clearance < Level.SENSITIVE:
        return []
    where = "kind = :kind AND pending IN (0, 1) AND label = :level"
    return [note.id for note in at_any_level(tx, where, kind=kind, level=int(Level.FORBIDDEN))]


def highest_label(notes: Iterable[Note]) -> Level:
    return max([note.label for note in notes], default=Level.OPEN)


def as_json(values: Iterable[int | str]) -> str:
    return msgspec.json.encode(list(values)).decode()


@cache
def _query(table: str, where: str) -> str:
    # One row of JSON, because fetching row by row costs more than the query.
    return f"SELECT json_group_array(json_array({', '.join(FIELDS)})) FROM (SELECT * FROM {table} WHERE {where})"
