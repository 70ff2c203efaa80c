"""`system.db`: who people are, the rules and the audit log. It holds nobody's content."""

from sqlalchemy.orm import registry
from sqlmodel import SQLModel

from emma.db.schema import Schema


class SystemTable(SQLModel, registry=registry()):
    pass


SYSTEM = Schema("system", SystemTable.metadata)
