"""Files that were handed to a person. The bytes are in the home's `files/`, under the row's id."""

from sqlmodel import Field

from emma.homes.tables.base import StateTable


class Download(StateTable, table=True):
    __tablename__ = "downloads"

    id: str = Field(primary_key=True)
    filename: str
    size: int
    public_id: str | None  # Only the home knows which public copy is its own
    label: int
    surface: str
    created_at: float
    expires_at: float
