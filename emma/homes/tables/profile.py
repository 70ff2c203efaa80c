"""How a person wants to be spoken to."""

from sqlmodel import Field

from emma.homes.tables.base import Exempt, StateTable


class ProfileField(StateTable, table=True):
    __tablename__ = "profile"
    access = Exempt("A person writes it for every direct surface, and is told so.")

    name: str = Field(primary_key=True)
    value: str
