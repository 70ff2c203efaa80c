"""Files that were handed to a person. The bytes are in the home's `files/`, under the row's id."""

from sqlmodel import Field

from emma.homes.tables.base import DerivedRow, Labelled, StateTable, plain_text


class Download(StateTable, DerivedRow, table=True):
    __tablename__ = "downloads"
    access = Labelled({"filename": plain_text}, withhold=True)

    id: str = Field(primary_key=True)
    filename: str
    size: int
    public_id: str | None  # Only the home knows which public copy is its own
    created_at: float
    expires_at: float
