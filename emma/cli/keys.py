"""`emma keys`, `emma gateways` and `emma clearance`."""

from typing import Annotated

import typer

from emma.cli.common import AsJson, call, group, show
from emma.operator.client import operations

app = group("Make and revoke keys for the API.")
gateways = group("Keys for programs that forward other people's messages.")
clearance = group("How much of a person's own data each surface may show.")


@app.command()
def add(
    names: list[str],
    clearance: Annotated[str | None, typer.Option(help="open, private or sensitive.")] = None,
    key_name: Annotated[str | None, typer.Option("--name", help="What the key is for, such as laptop.")] = None,
) -> None:
    """Print a new personal key for each person. It is shown only this once."""
    typer.echo("\n".join(call(operations.keys.add, names=names, clearance=clearance, key_name=key_name)))


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """List personal and gateway keys by id."""
    columns = ("id", "kind", "name", "key_name", "channels", "clearance", "created_at", "used_at")
    show(call(operations.keys.listing), as_json, *columns)


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a personal or gateway key, at once."""
    call(operations.keys.revoke, key_id=key_id)


@gateways.command("add")
def add_gateway(
    name: str, channel: Annotated[list[str], typer.Option(help="A channel that it may vouch for. Repeat for more.")]
) -> None:
    """Print a new gateway key. It is shown only this once."""
    typer.echo(call(operations.keys.add_gateway, name=name, channels=channel))


@clearance.command("list")
def list_clearances(as_json: AsJson = False) -> None:
    """List each channel's clearance."""
    show(call(operations.keys.clearances), as_json, "channel", "clearance")


@clearance.command("set")
def set_clearance(
    target: Annotated[str, typer.Argument(help="A channel, or a key's id.")],
    level: Annotated[str, typer.Argument(help="open, private, sensitive, or default to undo it.")],
) -> None:
    """Change a channel's or a key's clearance."""
    call(operations.keys.set_clearance, target=target, clearance=level)
