"""What every table of a home declares, so that `emma.homes.transaction` can hold it to the caller's clearance."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec
from sqlalchemy import Integer
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from emma.base.levels import Level

Change = Callable[[str], str]
Rewriter = Callable[[Any, Change], Any]  # Applies a change to each text in a column's value


@dataclass(frozen=True)
class Labelled:
    """Declares a table whose rows a caller reads, changes and deletes only within their clearance."""

    text: Mapping[str, Rewriter]  # The columns that can hold what a person or a model wrote
    withhold: bool = False  # A row that mentions a hidden name is left out, rather than redacted.


@dataclass(frozen=True)
class Exempt:
    """Declares a table that every direct surface of its owner may use."""

    reason: str


class HomeTable(SQLModel):
    access: ClassVar[Labelled | Exempt]


class StateTable(HomeTable, registry=registry()):
    """A table of `state.db`."""


class ResponseTable(HomeTable, registry=registry()):
    """A table of `response_store.db`."""


class LabelledRow(SQLModel):
    label: Level = Field(sa_type=Integer)
    surface: str  # Where it was written. That surface goes on seeing it, whatever the detectors found in it.


class DerivedRow(LabelledRow):
    """The columns of a table whose rows a model may have written. See `emma.homes.derived`."""

    sources: str | None  # JSON: what it was made from. Empty for a person's own words.
    quotes: str | None  # JSON: the notes that it restates
    # The highest label that a source has been raised to since. It holds on the row's own surface too.
    raised_to: Level = Field(sa_type=Integer, sa_column_kwargs={"server_default": "0"})


def plain_text(value: str, change: Change) -> str:
    return change(value)


def json_text(*keys: str) -> Rewriter:
    """Returns the rewriter of a JSON column whose texts are the strings anywhere below these keys."""

    def rewrite(value: Any, change: Change, is_text: bool) -> Any:
        if isinstance(value, dict):
            return {key: rewrite(item, change, is_text or key in keys) for key, item in value.items()}
        if isinstance(value, list):
            return [rewrite(item, change, is_text) for item in value]
        if not (is_text and isinstance(value, str)):
            return value
        if value.startswith("{"):  # A tool call's arguments, which have to stay JSON
            with suppress(msgspec.DecodeError, RecursionError):
                changed = rewrite(inner := msgspec.json.decode(value), change, True)
                return value if changed == inner else msgspec.json.encode(changed).decode()
        return change(value)

    def rewriter(value: str | bytes, change: Change) -> str | bytes:
        encoded = msgspec.json.encode(rewrite(msgspec.json.decode(value), change, False))
        return encoded if isinstance(value, bytes) else encoded.decode()

    return rewriter
