"""Statements, built by SQLModel once and then run as plain SQL: an ORM session would cost a turn's whole budget."""

import sqlite3
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy.dialects import sqlite
from sqlmodel import SQLModel

from emma.base.db.rows import columns_of, rows_of

T = TypeVar("T", bound=SQLModel)
Row = sqlite3.Row
Table = type[SQLModel]
Names = tuple[str, ...]

DIALECT = sqlite.dialect(paramstyle="named")


def compiled(statement: sqlalchemy.ClauseElement) -> str:
    return str(statement.compile(dialect=DIALECT))


class Transaction:
    """Runs statements. It is lent to a function for one call, on the thread that owns the connection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def execute(self, sql: str, /, **values: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def execute_all(self, statements: str) -> None:
        """Runs statements that stand between semicolons. SQLite's own `executescript` would commit first."""
        for statement in statements.split(";"):
            self.execute(statement)

    def rows(self, sql: str, /, **values: Any) -> list[Row]:
        return self.execute(sql, **values).fetchall()

    def row(self, sql: str, /, **values: Any) -> Row | None:
        return next(iter(self.rows(sql, **values)), None)

    def select(self, table: type[T], where: str, /, **values: Any) -> list[T]:
        """Returns the rows that meet a condition, which may go on with ORDER BY and LIMIT."""
        sql = f"SELECT {columns_of(table)} FROM {table.__tablename__} WHERE {where}"
        return rows_of(table, self.connection.execute(sql, values))

    def find(self, table: type[T], /, **where: Any) -> list[T]:
        """Returns the rows whose columns equal the given values, oldest first."""
        return rows_of(table, self.connection.execute(_select(table, tuple(where)), where))

    def get(self, table: type[T], /, **where: Any) -> T | None:
        return next(iter(self.find(table, **where)), None)

    def insert(self, table: Table, /, **values: Any) -> int:
        """Inserts a row, and returns its rowid."""
        return self.connection.execute(_insert(table, tuple(values), ""), values).lastrowid or 0

    def insert_new(self, table: Table, /, **values: Any) -> bool:
        """Insert unless the key is taken. Returns whether it did."""
        return self.connection.execute(_insert(table, tuple(values), "OR IGNORE"), values).rowcount > 0

    def put(self, table: Table, /, **values: Any) -> None:
        """Insert, replacing any row with the same key."""
        self.connection.execute(_insert(table, tuple(values), "OR REPLACE"), values)

    def insert_many(self, table: Table, columns: Names, rows: Iterable[Mapping[str, Any]]) -> None:
        self.connection.executemany(_insert(table, columns, ""), rows)

    def update(self, table: Table, where: Mapping[str, Any], /, **values: Any) -> int:
        """Changes the matching rows, and returns how many."""
        changes = {f"new_{name}": value for name, value in values.items()}
        return self._change(_update(table, tuple(where), tuple(values)), {**where, **changes})

    def delete(self, table: Table, /, **where: Any) -> int:
        """Deletes the matching rows, and returns how many."""
        return self._change(_delete(table, tuple(where)), where)

    def _change(self, sql: str, values: Mapping[str, Any]) -> int:
        return self.connection.execute(sql, values).rowcount


def _table(table: Table) -> sqlalchemy.Table:
    return table.metadata.tables[str(table.__tablename__)]


def _matching(table: Table, where: Names) -> list[sqlalchemy.ColumnElement[bool]]:
    return [_table(table).c[name] == sqlalchemy.bindparam(name) for name in where]


@cache
def _select(table: Table, where: Names) -> str:
    query = sqlalchemy.select(*(_table(table).c[name] for name in table.model_fields))
    return compiled(query.where(*_matching(table, where)).order_by(sqlalchemy.literal_column("rowid")))


@cache
def _insert(table: Table, columns: Names, on_conflict: str) -> str:
    # A lightweight table leaves out the columns that were not given, so SQLite's own defaults apply.
    target = sqlalchemy.table(_table(table).name, *(sqlalchemy.column(_table(table).c[name].name) for name in columns))
    return compiled(sqlalchemy.insert(target).prefix_with(on_conflict))


@cache
def _update(table: Table, where: Names, columns: Names) -> str:
    changes: dict[str, Any] = {name: sqlalchemy.bindparam(f"new_{name}") for name in columns}
    return compiled(sqlalchemy.update(_table(table)).where(*_matching(table, where)).values(changes))


@cache
def _delete(table: Table, where: Names) -> str:
    return compiled(sqlalchemy.delete(_table(table)).where(*_matching(table, where)))
