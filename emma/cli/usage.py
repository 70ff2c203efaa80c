"""`emma usage` and `emma budget`."""

from typing import Annotated

import typer

from emma.cli.common import AsJson, call, group, show
from emma.operator.client import operations

budget = group("Limit what a person, or everyone, may use.")

Whose = Annotated[str | None, typer.Argument(help="Leave it out for everyone who has no budget of their own.")]


def usage(
    name: Annotated[str | None, typer.Argument(help="Show this person's use day by day.")] = None,
    days: Annotated[int | None, typer.Option(help="How far back. Today alone, or 30 days for one person.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the turns and tokens that people have used."""
    period = {} if days is None else {"days": days}
    if name is not None:
        show(call(operations.usage.by_day, name=name, **period), as_json, "day", "turns", "tokens")
        return
    rows = call(operations.usage.listing, **period)
    if not as_json:
        rows = [row | {"budget": {unit: limit for unit, limit in row["budget"].items() if limit}} for row in rows]
    show(rows, as_json, "name", "turns", "tokens", "budget")


@budget.command("set")
def set_budget(
    name: Whose = None,
    turns: Annotated[int | None, typer.Option(help="A day.")] = None,
    tokens: Annotated[int | None, typer.Option(help="A day.")] = None,
    at_once: Annotated[int | None, typer.Option(help="Turns that run together. The rest wait.")] = None,
) -> None:
    """Set the limits that you give. 0 means none."""
    call(operations.usage.set_budget, name=name, turns=turns, tokens=tokens, at_once=at_once)


@budget.command()
def clear(name: Whose = None) -> None:
    """Remove a budget."""
    call(operations.usage.clear_budget, name=name)
