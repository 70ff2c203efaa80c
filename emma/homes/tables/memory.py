"""What a person has asked Emma to keep. Every kind shares one table, so one rule labels, hides and forgets them all."""

from sqlalchemy import Index, text
from sqlmodel import Field

from emma.homes.tables.base import Labelled, StateTable, plain_text
from emma.text.search import TextIndex
from emma.text.search.vectors import VectorIndex

WORDS = TextIndex("note_words")
VECTORS = VectorIndex("note_vectors")

# A key is never used twice, since derived rows go on naming a note that has been forgotten.
LAST_KEY_DDL = "CREATE TABLE last_note_key (key INTEGER NOT NULL)"
# The stamp changes whenever an entity does, and names the cached matcher of their names.
EXTRA_DDL = (*WORDS.ddl, *VECTORS.ddl, "CREATE TABLE names_stamp (stamp TEXT NOT NULL)", LAST_KEY_DDL)
WORDING = ("text", "speaker", "emotion", "type", "source", "target", "session_id", "id")


class StoredNote(StateTable, table=True):
    """The columns are explained at `emma.homes.notes.Note`, and only that module reads them."""

    __tablename__ = "notes"
    __table_args__ = (
        Index("notes_by_kind", "kind", "pending", "label", "time"),
        Index("notes_by_id", "id"),
        Index("notes_by_identity", "identity"),
        Index("notes_by_session", "session_id", sqlite_where=text("session_id IS NOT NULL")),
        Index("notes_by_origin", "origin", sqlite_where=text("origin IS NOT NULL")),
        Index("notes_standing", "key", sqlite_where=text("standing")),
        Index("notes_replacing", "replaces", sqlite_where=text("replaces IS NOT NULL")),
        Index("notes_unread", "label", sqlite_where=text("unread")),
    )
    access = Labelled(dict.fromkeys(WORDING, plain_text), withhold=True)

    kind: str
    text: str
    own_label: int
    id: str
    time: float
    key: int = Field(primary_key=True)
    label: int
    pinned: bool
    pending: bool
    origin: int | None
    session_id: str | None
    speaker: str | None
    emotion: str | None
    type: str | None
    source: str | None
    target: str | None
    due: float | None
    done: bool
    standing: bool = Field(sa_column_kwargs={"server_default": "0"})
    replaces: int | None
    identity: str
    unread: bool
