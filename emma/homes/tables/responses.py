"""The Responses API's objects. Each points at its place in a session, so a chain stores every message once."""

from sqlmodel import Field

from emma.homes.tables.base import ResponseTable


class StoredResponse(ResponseTable, table=True):
    __tablename__ = "responses"

    id: str = Field(primary_key=True)
    session_id: str
    first_seq: int  # Its own messages run from here to `seq`; a command has none
    seq: int  # The message that a chained request continues from
    body: bytes
    label: int
    surface: str
    created_at: float
