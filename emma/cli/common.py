"""What commands share. Standard output carries only results; everything said to a person goes to standard error."""

import json
from collections.abc import Awaitable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, ParamSpec, TypeVar

import typer

from emma.app.admin import open_admin
from emma.base.paths import data_folder
from emma.operator.client import Operation

P = ParamSpec("P")
T = TypeVar("T")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def group(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True)


def call(operation: Operation[P, Awaitable[T]], /, *positional: P.args, **arguments: P.kwargs) -> T:
    """Runs one admin operation, such as `operations.people.add`, and returns its result."""
    with open_admin(data_folder()) as admin:
        return admin.call(operation, *positional, **arguments)


def tell(message: str) -> None:
    typer.echo(message, err=True)


def show(rows: Sequence[Mapping[str, Any]], as_json: bool, *columns: str) -> None:
    if as_json:
        typer.echo(json.dumps(rows, ensure_ascii=False, indent=2))
        return
    if not rows:
        tell("Nothing yet.")
        return
    from rich.cells import cell_len

    # Plain columns rather than a drawn table: they stay quick for thousands of rows, and never cut an id short.
    lines = [[name.upper() for name in columns], *([_cell(name, row[name]) for name in columns] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def _cell(name: str, value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items() if item is not None]
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    if value is None or value == "":
        return "-"
    if name == "at" or name.endswith("_at"):
        return f"{datetime.fromtimestamp(value):%Y-%m-%d %H:%M}"
    return "".join(character if character.isprintable() else " " for character in str(value))
