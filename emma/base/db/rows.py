"""Turns a query's rows into objects with their table's fields."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlmodel import SQLModel

T = TypeVar("T", bound=SQLModel)


def rows_of(table: type[T], cursor: sqlite3.Cursor) -> list[T]:
    """Fetches rows that hold `columns_of(table)`.

    They are typed as the table, but are plain structs with the same fields: a SQLModel object costs 30 times as much.
    """
    cursor.row_factory = None
    rows: list[T] = msgspec.convert(cursor.fetchall(), _list_of(table), strict=False)
    return rows


@cache
def columns_of(table: type[SQLModel]) -> str:
    return ", ".join(f"[{name}]" for name in table.model_fields)


def table_of(row: object) -> type[SQLModel]:
    table: type[SQLModel] = row.__table_class__  # type: ignore[attr-defined]
    return table


@cache
def _list_of(table: type[SQLModel]) -> Any:
    fields: list[Any] = [(name, field.annotation) for name, field in table.model_fields.items()]
    members = {"__table_class__": table, "__iter__": _items}
    return list[msgspec.defstruct(table.__name__, fields, namespace=members, array_like=True)]  # type: ignore[misc]


def _items(row: msgspec.Struct) -> Iterator[tuple[str, Any]]:
    """Lets `dict(row)` work as it does on the table's own objects."""
    return iter(msgspec.structs.asdict(row).items())
