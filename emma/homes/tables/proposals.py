"""What the model would like to do, waiting for the person's word."""

from sqlmodel import Field

from emma.homes.tables.base import StateTable


class Proposal(StateTable, table=True):
    __tablename__ = "proposals"

    id: str = Field(primary_key=True)
    action: str
    arguments: str
    summary: str
    taken_by: str | None  # The turn that confirmed it
    label: int
    surface: str
    created_at: float
