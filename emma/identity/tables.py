"""Identity's tables in `system.db`."""

from sqlmodel import Field

from emma.base.db.system import SystemTable


class Principal(SystemTable, table=True):
    __tablename__ = "principals"

    id: str = Field(primary_key=True)
    name: str  # What the operator calls the person. It identifies no caller.
    folded_name: str = Field(unique=True)
    role: str
    suspended: bool
    created_at: float


class Binding(SystemTable, table=True):
    __tablename__ = "bindings"

    channel: str = Field(primary_key=True)
    issuer: str = Field(primary_key=True)  # Always `STORED_ISSUER`
    subject: str = Field(primary_key=True)
    principal_id: str = Field(foreign_key="principals.id", ondelete="CASCADE", index=True)
    ceiling: int | None  # The clearance of the surface that linked it, until the operator confirms it
    chosen: int | None  # The clearance that its owner has given it, which takes the place of the ceiling
    created_at: float


class Key(SystemTable, table=True):
    """A personal key has a principal. A gateway's has a name and the channels that it may vouch for."""

    __tablename__ = "keys"

    id: str = Field(primary_key=True)
    hash: str = Field(unique=True)
    principal_id: str | None = Field(foreign_key="principals.id", ondelete="CASCADE", index=True)
    gateway: str | None
    channels: str | None  # Separated by spaces
    clearance: int | None
    created_at: float


class KeyRecord(SystemTable, table=True):
    """A key's name and last use. It stays when the key is revoked, and goes when its person is erased."""

    __tablename__ = "key_records"

    key_id: str = Field(primary_key=True)
    principal_id: str | None = Field(foreign_key="principals.id", ondelete="CASCADE", index=True)
    number: int  # Among that person's keys, for one that has no name
    name: str | None
    used_at: float | None


class Invitation(SystemTable, table=True):
    """A one-time code, from the operator or from a person's own `/link`."""

    __tablename__ = "invitations"

    hash: str = Field(primary_key=True)
    principal_id: str = Field(foreign_key="principals.id", ondelete="CASCADE")
    expires_at: float
    # Set for `/link` alone: where it was asked for, and then the account that waits to be confirmed there.
    asked_on: str | None
    channel: str | None
    issuer: str | None
    subject: str | None
    confirmation: str | None


class ChannelClearance(SystemTable, table=True):
    __tablename__ = "channel_clearances"

    channel: str = Field(primary_key=True)
    clearance: int


class Erasure(SystemTable, table=True):
    """A principal who is gone, and whose files are still to be removed."""

    __tablename__ = "erasures"

    principal_id: str = Field(primary_key=True)


class ChatWriter(SystemTable, table=True):
    """An Open WebUI account that has used a saved chat. A stranger's has no principal."""

    __tablename__ = "chat_writers"

    id: str = Field(primary_key=True)  # A digest
    principal_id: str | None = Field(foreign_key="principals.id", ondelete="CASCADE", index=True)


class ChatUse(SystemTable, table=True):
    """One account's use of one chat. It loses its writer when they are erased, and the chat stays closed to others."""

    __tablename__ = "chat_uses"

    id: int = Field(primary_key=True)
    chat: str = Field(index=True)  # A digest
    writer: str | None = Field(foreign_key="chat_writers.id", ondelete="SET NULL", index=True)
    audience: str


class ListedHome(SystemTable, table=True):
    """A home whose chats have been entered in `chat_uses`. An upgraded or restored one brings chats of its own."""

    __tablename__ = "listed_homes"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
