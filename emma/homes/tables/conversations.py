"""Sessions. A session's messages form a tree, since an edit or a second answer branches; the newest is its tip."""

from sqlalchemy import Index, text
from sqlmodel import Field

from emma.homes.tables.base import StateTable


class Session(StateTable, table=True):
    __tablename__ = "sessions"

    id: str = Field(primary_key=True)
    source: str
    instructions: str | None
    forked_from: str | None
    end_reason: str | None
    ended_at: float | None
    label: int
    surface: str
    started_at: float
    last_active: float


class Title(StateTable, table=True):
    """Apart from its session, because it can be given later, from a higher surface."""

    __tablename__ = "titles"

    session_id: str = Field(primary_key=True)
    title: str
    label: int
    surface: str


class StoredMessage(StateTable, table=True):
    __tablename__ = "messages"
    __table_args__ = (Index("messages_by_turn", "turn_key", sqlite_where=text("turn_key IS NOT NULL")),)

    session_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)  # From 1 within the session
    parent: int  # 0 for a first message
    role: str
    text: str
    extra: str | None  # Images and client tool calls, as JSON
    author: str  # The principal whose turn it was: a group's store holds several people's
    turn_key: str | None
    prompt_tokens: int
    completion_tokens: int
    label: int
    surface: str
    created_at: float


class Summary(StateTable, table=True):
    """Stands in for one message and everything that led to it."""

    __tablename__ = "summaries"

    session_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)
    surface: str = Field(primary_key=True)
    text: str
    label: int


class Chat(StateTable, table=True):
    """The session that a channel's chat is in, until `/new`."""

    __tablename__ = "chats"

    name: str = Field(primary_key=True)
    session_id: str


class StoredRun(StateTable, table=True):
    """A run with no `outcome` has completed if its reply is among the messages, under its id as `turn_key`."""

    __tablename__ = "runs"

    id: str = Field(primary_key=True)
    session_id: str
    outcome: str | None  # JSON
    label: int
    surface: str
    created_at: float
