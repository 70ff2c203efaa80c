"""What the model would like to do, waiting for the person's word."""

from sqlmodel import Field

from emma.homes.tables.base import StateTable


class Proposal(StateTable, table=True):
    __tablename__ = "proposals"

    id: str = Field(primary_key=True)
    action: str
    arguments: str
    summary: str
    label: int
    surface: str
    created_at: float
