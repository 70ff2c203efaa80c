"""Checks the SQL that features run in a home, and narrows it to the rows that the caller may see.

SQLite's authorizer says what a statement touches. It does so once for each statement, on an empty copy of the
schema: a callback on the live connections would take the interpreter's lock for every column of every statement.
"""

import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import cache, lru_cache

from sqlalchemy import MetaData

from emma.homes.tables.base import DerivedRow, Exempt, HomeTable, Labelled, LabelledRow

HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
OWN_TABLES = re.compile(r"\s*WITH(\s+RECURSIVE)?\s", re.IGNORECASE)
# A turn with a lower model writes as a surface of its own, marked once for each level below `sensitive`. So the
# person, and a higher model, go on seeing what it wrote, while it sees nothing of theirs above its clearance.
LOWER = "<"
FROM_HERE = f"surface IN (:own_surface, :own_surface || '{LOWER}', :own_surface || '{LOWER * 2}')"


class NotAuthorized(sqlite3.ProgrammingError):
    """A statement tried to go round the caller's clearance. That is a bug, never a person's doing."""


def visible(table: type[HomeTable]) -> str:
    """Returns the condition on a table's rows that a caller may see, given `:clearance` and `:own_surface`."""
    if isinstance(table.access, Exempt):
        return "TRUE"
    if issubclass(table, DerivedRow):
        return f"(label <= :clearance OR ({FROM_HERE} AND raised_to <= :clearance))"
    if issubclass(table, LabelledRow):
        return f"(label <= :clearance OR {FROM_HERE})"
    return "label <= :clearance"


@cache
def tables_in(metadata: MetaData) -> dict[str, type[HomeTable]]:
    """Returns a file's tables by name. Raises for one that declares neither its text columns nor an exemption."""
    classes = (table for kind in HomeTable.__subclasses__() for table in kind.__subclasses__())
    tables = {str(table.__tablename__): table for table in classes if table.metadata is metadata}
    for name in metadata.tables:
        access = getattr(tables.get(name), "access", None)
        if not (isinstance(access, Exempt) or (access and "label" in tables[name].model_fields)):
            raise NotAuthorized(f"The table {name} needs a label and `access = Labelled(...)`, or `Exempt(reason)`.")
    return tables


@lru_cache(maxsize=1024)
def narrowed(metadata: MetaData, sql: str, *, reads_text: bool) -> str:
    """Returns a query with each labelled table shadowed by its visible rows, or raises `NotAuthorized`."""
    tables = tables_in(metadata)
    _authorize(tables, sql, reads_text)
    views = ", ".join(
        f"{name} AS NOT MATERIALIZED (SELECT rowid AS rowid, * FROM main.{name} WHERE {visible(table)})"
        for name, table in tables.items()
        if isinstance(table.access, Labelled) and re.search(rf"\b{name}\b", sql, re.IGNORECASE)
    )
    if not views:
        return sql
    own = OWN_TABLES.match(sql)
    return f"{own[0]}{views}, {sql[own.end() :]}" if own else f"WITH {views} {sql}"


def _authorize(tables: dict[str, type[HomeTable]], sql: str, reads_text: bool) -> None:
    """Raises unless it only reads declared tables. The copy's are temporary, so `main.notes` finds nothing."""

    def authorize(action: int, name: str | None, column: str | None, *context: str | None) -> int:
        if action != sqlite3.SQLITE_READ or name is None:
            return sqlite3.SQLITE_OK if action in HARMLESS else sqlite3.SQLITE_DENY
        if (table := tables.get(name.lower())) is None:
            return sqlite3.SQLITE_DENY if name.lower().startswith(("sqlite_", "pragma_")) else sqlite3.SQLITE_OK
        is_text = isinstance(table.access, Labelled) and column in table.access.text
        return sqlite3.SQLITE_DENY if is_text and not reads_text else sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:")) as copy:
        for name, table in tables.items():
            copy.execute(f"CREATE TEMP TABLE {name} ({', '.join(f'[{column}]' for column in table.model_fields)})")
        copy.execute("SELECT * FROM json_each('[]')")  # Its first use reads the schema, which the authorizer refuses.
        copy.set_authorizer(authorize)
        try:
            copy.execute(f"EXPLAIN {sql}", defaultdict(type(None)))
        except sqlite3.Error as error:
            raise NotAuthorized(
                f"{error}. Text is read with `select`, and rows change through their own methods."
            ) from None
