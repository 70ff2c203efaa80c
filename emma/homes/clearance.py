"""Clearance, enforced once: inside every statement that runs in a home.

Each labelled table that a statement names is shadowed by a view of the rows that the caller may see, so code that
forgets about clearance still cannot read past it. `find`, `get`, `update` and `delete` are narrowed alike.
Two things are not: a table written as `main.<name>`, which is how to reach every row on purpose, and the target
of a hand-written UPDATE or DELETE.
"""

import re
import sqlite3
from functools import lru_cache
from typing import Any

from emma.db import Transaction
from emma.homes.tables import RESPONSES, STATE
from emma.levels import Level

# A row with a `surface` was said there, and a conversation always sees what was said in it on its own surface.
VISIBLE = {
    table.name: "label <= :clearance" + (" OR surface = :own_surface" if "surface" in table.c else "")
    for schema in (STATE, RESPONSES)
    for table in schema.metadata.sorted_tables
    if "label" in table.c
}


class HomeTransaction(Transaction):
    def __init__(self, connection: sqlite3.Connection, clearance: Level, surface: str) -> None:
        super().__init__(connection)
        self.clearance = clearance
        self.surface = surface

    def execute(self, sql: str, /, **values: Any) -> sqlite3.Cursor:
        values["clearance"], values["own_surface"] = int(self.clearance), self.surface
        return self.connection.execute(narrowed(sql), values)


@lru_cache(maxsize=1024)
def narrowed(sql: str) -> str:
    views = ", ".join(
        f"{table} AS NOT MATERIALIZED (SELECT rowid AS rowid, * FROM main.{table} WHERE {visible})"
        for table, visible in VISIBLE.items()
        if re.search(rf"(?<!main\.)\b{table}\b", sql)
    )
    if not views:
        return sql
    own_tables = re.match(r"\s*WITH(\s+RECURSIVE)?\s", sql)
    return f"{own_tables[0]}{views}, {sql[own_tables.end() :]}" if own_tables else f"WITH {views} {sql}"
