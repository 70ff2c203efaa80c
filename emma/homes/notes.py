"""Notes, and how they are read for a caller."""

import time
from collections.abc import Iterable
from datetime import datetime, tzinfo
from functools import cache
from typing import Any, ClassVar, Literal

import msgspec

from emma.base.errors import Invalid, NotFound
from emma.base.ids import digest, new_id
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.homes.derived import as_json
from emma.homes.statements import narrowed
from emma.homes.tables.memory import WORDS, StoredNote
from emma.homes.transaction import HomeTransaction
from emma.text.search import IndexedText
from emma.text.search.terms import folded

Kind = Literal["memory", "segment", "entity", "relation", "promise"]

MAX_TEXT = 20_000
MAX_NAME = 200


class Note(msgspec.Struct, array_like=True):
    __table_class__: ClassVar = StoredNote

    kind: Kind
    text: str  # An entity's is its name, and a relation's is its two ends with its type between them
    own_label: Level  # From the person, their surface or a detector
    id: str = msgspec.field(default_factory=lambda: new_id(10))  # A segment's is its client's
    time: float = msgspec.field(default_factory=lambda: time.time())
    key: int = 0
    label: Level = Level.FORBIDDEN  # The one in force: see `emma.homes.note_changes`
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
    standing: int = False  # The person has pinned it, so every turn gets it.
    replaces: int | None = None  # The key of an older note that this one outdates

    @property
    def day(self) -> str:
        return time.strftime("%d %B %Y", time.gmtime(self.time)).lstrip("0")

    def date_in(self, zone: tzinfo) -> str:
        return datetime.fromtimestamp(self.time, zone).date().isoformat()

    @property
    def identity(self) -> str:
        """A digest of what the note is. Saving a note with the same identity again makes no second one."""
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
    def document(self) -> IndexedText:
        if self.kind == "segment":
            return IndexedText(self.key, self.text, self.label, f"{self.speaker or ''} {self.day}", bulk=True)
        return IndexedText(self.key, self.text, self.label, self.type or "")


def relation(source: str, type: str, target: str, label: Level) -> Note:
    source, type, target = source.strip(), type.strip(), target.strip()
    return Note(
        "relation", f"{source} {type.replace('_', ' ')} {target}", label, source=source, type=type, target=target
    )


def timestamp(moment: datetime, zone: tzinfo) -> float:
    """Returns a moment in seconds. A time without an offset is in the person's own zone."""
    if not 1000 <= moment.year <= 9000:
        raise Invalid("A time must be between the years 1000 and 9000.")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


FIELDS = Note.__struct_fields__
BY_KEYS = "key IN (SELECT value FROM json_each(:keys))"
# Every turn runs it, and `IN` would first build a table of the keys.
JOINED_TO_KEYS = f"""
    SELECT json_group_array(json_array({", ".join(f"notes.{name}" for name in FIELDS)}))
    FROM json_each(:keys) AS wanted CROSS JOIN notes ON notes.key = wanted.value
"""
OF_KIND = "kind = :kind AND pending = 0"
PENDING = tuple(f"kind = '{kind}' AND pending = 1" for kind in ("entity", "relation", "promise"))
IN_SESSION = "session_id = :session_id ORDER BY key"
_NEAREST = """(
    SELECT json_group_array(key) FROM (
        SELECT key FROM notes WHERE session_id = seed.session_id AND key {} seed.key ORDER BY key {} LIMIT 2
    )
)"""
AROUND = f"""
    SELECT json_group_array(json_array(key, json({_NEAREST.format("<", "DESC")}), json({_NEAREST.format(">", "ASC")})))
    FROM notes AS seed WHERE {BY_KEYS}
"""
_DECODER = msgspec.json.Decoder(list[Note])


def select(tx: HomeTransaction, where: str, limit: int, /, **values: Any) -> list[Note]:
    """Returns the first notes that meet a condition and that the caller may see."""
    return _first(tx, narrowed(StoredNote.metadata, _query(f"{where} LIMIT :limit"), reads_text=True), limit, values)


def newest(tx: HomeTransaction, conditions: str | tuple[str, ...], limit: int, /, **values: Any) -> list[Note]:
    """Returns the newest notes that meet a condition, or any of several. Each has to name a kind and `pending`."""
    return _first(tx, _newest_query(conditions, tx.clearance), limit, values)


def scores(tx: HomeTransaction, query: str) -> dict[int, float]:
    """Scores the notes that share words with a query, by key. Hidden notes change no score."""
    return WORDS.scores(tx.unrestricted, query, tx.clearance)


def neighbours(tx: HomeTransaction, keys: Iterable[int]) -> list[tuple[int, list[int], list[int]]]:
    """Returns each segment's key with the two segments before it and the two after. A hidden one leaves no gap."""
    query = narrowed(StoredNote.metadata, AROUND, reads_text=True)
    return sorted(msgspec.json.decode(tx.unrestricted.rows(query, keys=as_json(keys), **tx.viewer)[0][0]))


def counts(tx: HomeTransaction) -> tuple[int, int]:
    """Returns how many notes there are, and how many within the clearance. The first is for the log alone."""
    return WORDS.size(tx.unrestricted, Level.FORBIDDEN), WORDS.size(tx.unrestricted, tx.clearance)


def any_at(tx: HomeTransaction, level: Level) -> bool:
    """Returns whether the caller may see notes at a level, and has any. The index knows at less cost than the table."""
    return level <= tx.clearance and WORDS.has_any_at(tx.unrestricted, level)


def find(tx: HomeTransaction, note_id: str, kind: Kind | None = None, transcript: str | None = None) -> Note:
    """Returns a note to change or forget, whose text is not to be shown. A segment's id may need its transcript's."""
    notes = changeable(
        tx, "id = :id AND coalesce(+session_id = :transcript, :transcript IS NULL)", id=note_id, transcript=transcript
    )
    notes = [note for note in notes if kind in (None, note.kind)]
    if len(notes) == 1:
        return notes[0]
    if kind in (None, "memory"):  # The only kind that a chat asks for
        raise NotFound(Phrase("No memory of yours has that id here."))
    raise NotFound(f"No {kind} of yours has that id here.")


def forbidden_ids(tx: HomeTransaction, kind: Kind) -> list[str]:
    """Returns all that is ever shown of forbidden notes. A lower surface does not learn that they exist."""
    if tx.clearance < Level.SENSITIVE:
        return []
    where = "kind = :kind AND pending IN (0, 1) AND label = :level"
    return [note.id for note in at_any_level(tx, where, kind=kind, level=int(Level.FORBIDDEN))]


def changeable(tx: HomeTransaction, where: str, /, **values: Any) -> list[Note]:
    """Returns notes within the clearance, and to a fully cleared caller the forbidden too. For `emma.homes` alone."""
    reach = Level.FORBIDDEN if tx.clearance >= Level.SENSITIVE else tx.clearance
    return at_any_level(tx, f"label <= :reach AND {where}", reach=reach, **values)


def at_any_level(tx: HomeTransaction, where: str, /, **values: Any) -> list[Note]:
    """Returns notes whatever their labels. For `emma.homes` alone."""
    return _DECODER.decode(tx.unrestricted.rows(_query(where), **values)[0][0])


def by_keys(tx: HomeTransaction, keys: Iterable[int]) -> list[Note]:
    wanted = sorted(set(keys))
    query = narrowed(StoredNote.metadata, JOINED_TO_KEYS, reads_text=True)
    return _first(tx, query, len(wanted) + 1, {"keys": as_json(wanted)})


def _first(tx: HomeTransaction, query: str, limit: int, values: dict[str, Any]) -> list[Note]:
    """Reads on past the notes that are withheld, so that they leave no gap to be noticed."""

    def read() -> list[Note]:
        reach = limit
        while True:
            found = _DECODER.decode(tx.unrestricted.rows(query, limit=reach, **values, **tx.viewer)[0][0])
            notes = _without_hidden_names(tx, found)
            if len(notes) >= limit or len(found) < reach:
                return notes[:limit]
            reach *= 2

    return tx.choose(read)


def _without_hidden_names(tx: HomeTransaction, notes: list[Note]) -> list[Note]:
    """Leaves out the notes that hold a hidden name.

    A label already covers the names that the index could find. This catches a name inside a longer word.
    """
    if not notes or (redactor := tx.redactor) is None:
        return notes
    for note in notes:
        if note.pinned:
            note.text = redactor(note.text)
    return [note for note in notes if not redactor.hides(note.wording)]


@cache
def _newest_query(conditions: str | tuple[str, ...], clearance: Level) -> str:
    """Builds the query for `newest`.

    The index is in order of time only within a kind and a level, so each level gives its own newest.
    """
    order = "ORDER BY time DESC, key DESC LIMIT :limit"
    each = (
        f"SELECT * FROM (SELECT key FROM notes WHERE ({condition}) AND label = {level} {order})"
        for condition in ((conditions,) if isinstance(conditions, str) else conditions)
        for level in range(clearance + 1)
    )
    query = _query(f"key IN ({' UNION ALL '.join(each)}) {order}")
    # Checked, but run as it is: through the caller's view SQLite would sort each whole level.
    narrowed(StoredNote.metadata, query, reads_text=True)
    return query


@cache
def _query(where: str) -> str:
    # One row of JSON, because fetching row by row costs more than the query.
    return f"SELECT json_group_array(json_array({', '.join(FIELDS)})) FROM (SELECT * FROM notes WHERE {where})"
