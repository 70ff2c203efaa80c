"""How a person wants Emma to learn, what she has still to read, and what they could take back."""

from sqlmodel import Field

from emma.homes.tables.base import Exempt, Labelled, LabelledRow, StateTable


class Preference(StateTable, table=True):
    __tablename__ = "preferences"
    access = Exempt("Each is one of a few fixed choices, and holds on every direct surface.")

    name: str = Field(primary_key=True)
    value: str


class UnreadMessage(StateTable, LabelledRow, table=True):
    """Points at a message of the person's that is still to be read for lasting facts."""

    __tablename__ = "unread_messages"
    access = Labelled({})

    session_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)


class LastAct(StateTable, table=True):
    """What `/undo` would do in one chat."""

    __tablename__ = "last_acts"
    access = Exempt("It holds ids and no text, and only the surface that wrote it can work out its key.")

    chat: str = Field(primary_key=True)  # A digest of the surface and the chat
    action: str
    arguments: str  # JSON
    created_at: float
