"""One metadata for each kind of file in a home."""

from sqlalchemy.orm import registry
from sqlmodel import SQLModel


class StateTable(SQLModel, registry=registry()):
    """A table of `state.db`. If it has a `label` column, a caller sees only the rows within their clearance."""


class ResponseTable(SQLModel, registry=registry()):
    """A table of `response_store.db`, under the same rule."""
