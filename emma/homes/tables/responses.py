"""The Responses API's objects. Each points at its place in a session, so a chain stores every message once."""

from sqlmodel import Field

from emma.homes.tables.base import Labelled, LabelledRow, ResponseTable, json_text


class StoredResponse(ResponseTable, LabelledRow, table=True):
    __tablename__ = "responses"
    access = Labelled({"body": json_text("instructions", "metadata", "conversation", "description")})

    id: str = Field(primary_key=True)
    session_id: str
    first_seq: int  # Its own messages run from here to `seq`; a command has none
    seq: int  # The message that a chained request continues from
    body: bytes
    created_at: float
