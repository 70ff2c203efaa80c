"""How a person wants to be spoken to. It has no label: it appears on every direct surface."""

from sqlmodel import Field

from emma.homes.tables.base import StateTable


class ProfileField(StateTable, table=True):
    __tablename__ = "profile"

    name: str = Field(primary_key=True)
    value: str
