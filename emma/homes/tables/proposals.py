"""What the model would like to do, waiting for the person's word."""

from sqlmodel import Field

from emma.homes.tables.base import DerivedRow, Labelled, StateTable, plain_text


class Proposal(StateTable, DerivedRow, table=True):
    __tablename__ = "proposals"
    access = Labelled({"summary": plain_text})

    id: str = Field(primary_key=True)
    action: str
    arguments: str  # JSON. They are carried out as they are, and only the summary is shown.
    summary: str
    taken_by: str | None  # The turn that confirmed it
    created_at: float
    is_offer: bool = Field(sa_column_kwargs={"server_default": "0"})  # Emma thought of it herself, unasked.
    shown_at: float | None  # When an offer was put to the person
