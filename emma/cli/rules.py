"""`emma rules` and `emma audit`."""

from pathlib import Path
from typing import Annotated

import typer

from emma.base.decoding import read_text
from emma.cli.common import AsJson, call, group, show
from emma.operator.client import operations

app = group("The system rules, which hold for everyone.")


@app.command("show")
def show_rules(version: Annotated[int | None, typer.Argument(min=1, help="An earlier version.")] = None) -> None:
    """Print the rules in force."""
    versions = call(operations.rules.history)
    if version and version > len(versions):
        raise typer.BadParameter(f"The newest version is {len(versions)}.")
    typer.echo(versions[(version or 0) - 1]["text"])


@app.command("set")
def set_rules(file: Path) -> None:
    """Replace the rules with a file's text. Prints the new version's number."""
    typer.echo(call(operations.rules.replace, text=read_text(file)))


@app.command()
def history(as_json: AsJson = False) -> None:
    """List every version."""
    versions = call(operations.rules.history)
    for version in [] if as_json else versions:
        version["begins"] = version["text"].partition("\n")[0][:60]
    show(versions, as_json, "version", "created_at", "author", "begins")


@app.command()
def revert(version: int) -> None:
    """Bring an earlier version back. Prints the new version's number."""
    typer.echo(call(operations.rules.revert, version=version))


def audit(
    verify: Annotated[bool, typer.Option("--verify", help="Check the hash chain instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many of the newest entries.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Show admin changes and refusals."""
    if verify:
        chain = call(operations.audit.verify)
        typer.echo(f"The audit log is intact: {chain['entries']} entries, ending in hash {chain['hash'] or '-'}")
    else:
        show(call(operations.audit.listing, limit=limit), as_json, "number", "at", "actor", "action", "details")
