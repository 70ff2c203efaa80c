"""Sessions. A session's messages form a tree, since an edit or a second answer branches; the newest is its tip."""

from sqlalchemy import Index, PrimaryKeyConstraint, text
from sqlmodel import AutoString, Field

from emma.homes.tables.base import DerivedRow, Exempt, Labelled, LabelledRow, StateTable, json_text, plain_text
from emma.models.messages import Role


class Session(StateTable, LabelledRow, table=True):
    __tablename__ = "sessions"
    access = Labelled({"instructions": plain_text, "end_reason": plain_text})

    id: str = Field(primary_key=True)
    source: str
    instructions: str | None
    forked_from: str | None
    end_reason: str | None
    ended_at: float | None
    started_at: float
    last_active: float


class Title(StateTable, LabelledRow, table=True):
    """A session's title. A surface that cannot see the title gives it a second one, and the highest is shown."""

    __tablename__ = "titles"
    __table_args__ = (PrimaryKeyConstraint("session_id", "surface"),)
    access = Labelled({"title": plain_text})

    surface: str = Field(primary_key=True)
    session_id: str = Field(primary_key=True)
    title: str


class StoredMessage(StateTable, DerivedRow, table=True):
    __tablename__ = "messages"
    __table_args__ = (
        Index("messages_by_turn", "turn_key", sqlite_where=text("turn_key IS NOT NULL")),
        Index("messages_by_digest", "digest", sqlite_where=text("digest IS NOT NULL")),
        Index("messages_quoting", "quotes", sqlite_where=text("quotes IS NOT NULL")),
    )
    access = Labelled({"text": plain_text, "extra": json_text("arguments", "attachments", "result", "receipts")})

    session_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)  # From 1 within the session
    parent: int  # 0 for a first message
    role: Role = Field(sa_type=AutoString)
    text: str
    extra: str | None  # Images, attachments, tool calls and their results, as JSON
    digest: int | None  # Of a reply as it was given, by which it is known when a client sends it back
    author: str  # The principal whose turn it was: a group's store holds several people's
    turn_key: str | None
    prompt_tokens: int
    completion_tokens: int
    created_at: float


class Summary(StateTable, DerivedRow, table=True):
    """Stands in for one message and everything that led to it."""

    __tablename__ = "summaries"
    __table_args__ = (
        PrimaryKeyConstraint("session_id", "seq", "surface"),
        Index("summaries_quoting", "quotes", sqlite_where=text("quotes IS NOT NULL")),
    )
    access = Labelled({"text": plain_text})

    session_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)
    surface: str = Field(primary_key=True)
    text: str


class CurrentSession(StateTable, table=True):
    """The session that a channel's chat is in, until `/new`."""

    __tablename__ = "chats"
    access = Exempt("It is never shown, and only points at a session, whose rows have labels of their own.")

    name: str = Field(primary_key=True)
    session_id: str


class KeptOut(StateTable, table=True):
    """A conversation from elsewhere that an import passes over. See `emma.homes.kept_out`."""

    __tablename__ = "kept_out"
    access = Exempt("It is never shown, and holds only a hash of an id.")

    digest: int = Field(primary_key=True)


class StoredRun(StateTable, DerivedRow, table=True):
    """A run with no `outcome` has completed if its reply is among the messages, under its id as `turn_key`."""

    __tablename__ = "runs"
    __table_args__ = (Index("runs_quoting", "quotes", sqlite_where=text("quotes IS NOT NULL")),)
    access = Labelled({"outcome": json_text("output")})

    id: str = Field(primary_key=True)
    session_id: str
    outcome: str | None  # JSON
    created_at: float
