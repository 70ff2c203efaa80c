"""Who is in which space, in `system.db`, and the tables of a space's own file."""

from enum import StrEnum

from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from emma.base.db import Schema
from emma.base.db.system import SystemTable

EVERYONE = "*"  # In `follows`, where no role can be called that


class SpaceRole(StrEnum):
    OWNER = "owner"
    MEMBER = "member"
    READER = "reader"


class StoredSpace(SystemTable, table=True):
    __tablename__ = "spaces"

    id: str = Field(primary_key=True)
    name: str  # Not unique, or a refusal would tell of somebody else's space. A group chat's own has none.
    label: int
    made_by: str | None  # A principal. Empty for the operator's, and for a group chat's own.
    follows: str | None = Field(index=True)  # A role whose holders are in it, or `EVERYONE`
    followers_role: str
    is_closed: bool  # Its file is being made or removed.
    due_at: float | None = Field(index=True)  # When it next needs `SpaceUpkeep`
    created_at: float


class SpaceMember(SystemTable, table=True):
    __tablename__ = "space_members"

    space_id: str = Field(primary_key=True, foreign_key="spaces.id", ondelete="CASCADE")
    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE", index=True)
    role: str
    joined_at: float


class SpaceCode(SystemTable, table=True):
    """A one-time code to join with. It works only while its maker owns the space."""

    __tablename__ = "space_codes"

    hash: str = Field(primary_key=True)
    space_id: str = Field(foreign_key="spaces.id", ondelete="CASCADE")
    made_by: str = Field(foreign_key="principals.id", ondelete="CASCADE")
    role: str
    expires_at: float


class SpaceTie(SystemTable, table=True):
    """A group chat that reads a space, for as long as whoever tied it owns the space."""

    __tablename__ = "space_ties"

    group_id: str = Field(primary_key=True)
    space_id: str = Field(foreign_key="spaces.id", ondelete="CASCADE")
    made_by: str = Field(foreign_key="principals.id", ondelete="CASCADE")


class SpaceReader(SystemTable, table=True):
    """A home or a group whose conversations may repeat something from a space."""

    __tablename__ = "space_readers"

    reader: str = Field(primary_key=True)  # A principal's or a group's id
    space_id: str = Field(primary_key=True, foreign_key="spaces.id", ondelete="CASCADE")
    label: int  # The lowest that the space has had meanwhile


class Mute(SystemTable, table=True):
    __tablename__ = "mutes"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
    sender_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")


SPACE_TABLES: list[type[SystemTable]] = [StoredSpace, SpaceMember, SpaceCode, SpaceTie, SpaceReader, Mute]


class SpaceTable(SQLModel, registry=registry()):
    """A table of `spaces/<id>/space.db`."""


class StoredEntry(SpaceTable, table=True):
    __tablename__ = "entries"

    id: str = Field(primary_key=True)
    body: str  # An `Entry`, as JSON
    terms: bytes  # What it is found by
    vector: bytes | None
    model: str | None  # That made the vector
    whole: str | None  # A document's text, as it was given


class Withdrawal(SpaceTable, table=True):
    """A removed entry, kept only until it has been taken out of its readers' conversations."""

    __tablename__ = "withdrawals"

    id: str = Field(primary_key=True)
    text: str


class SpaceSetting(SpaceTable, table=True):
    """Something that a feature keeps for a space, such as a credential. It is never searched, shown or exported."""

    __tablename__ = "settings"

    name: str = Field(primary_key=True)
    value: str
    author: str


SPACE = Schema("space", SpaceTable.metadata)
