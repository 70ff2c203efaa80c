"""Budgets and counts in `system.db`."""

from sqlmodel import Field

from emma.base.db.system import SystemTable


class StoredBudget(SystemTable, table=True):
    __tablename__ = "budgets"

    number: int = Field(primary_key=True)
    # The row without a principal is everyone's. An empty limit falls back to that row, and 0 means none.
    principal_id: str | None = Field(foreign_key="principals.id", ondelete="CASCADE", unique=True)
    turns: int | None
    tokens: int | None
    at_once: int | None


class DayOfUse(SystemTable, table=True):
    __tablename__ = "usage"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
    day: int = Field(primary_key=True, index=True)  # Since 1970, in UTC: nobody gets a new day by changing zone.
    turns: int
    tokens: int


class DayTotal(SystemTable, table=True):
    """Everyone's use together. It names nobody, so an erasure leaves it as it is."""

    __tablename__ = "usage_totals"

    day: int = Field(primary_key=True)
    turns: int
    tokens: int
