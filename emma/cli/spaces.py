"""`emma spaces`."""

from typing import Annotated

import typer

from emma.base.errors import Invalid
from emma.cli.common import AsJson, call, group, show, tell
from emma.operator.client import operations

app = group("Spaces, where chosen people share notes, lists, documents and reminders.")

FEW_MEMBERS = 8
LABEL = "open, private or sensitive. Members have it only where they are cleared for that."
FOLLOW = "A role whose holders are in it, or `everyone`."
Follow = Annotated[str | None, typer.Option(metavar="ROLE", help=FOLLOW)]


@app.command()
def add(
    name: str,
    people: Annotated[list[str] | None, typer.Argument(help="The first of them owns it.")] = None,
    label: Annotated[str, typer.Option(help=LABEL)] = "open",
    follow: Follow = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="All but its owner can only read.")] = False,
) -> None:
    """Make a space. Prints its id."""
    typer.echo(call(operations.spaces.add, name, people or [], label, follow, read_only))
    if people:
        tell(f"{people[0]} owns it, and can invite and remove members.")
    _warn_if_unheld(follow)


@app.command()
def join(
    name: str,
    people: list[str],
    role: Annotated[str | None, typer.Option("--as", help="owner, member or reader.")] = None,
) -> None:
    """Add people to a space, or change their role in it."""
    call(operations.spaces.join, name, people, role)


@app.command()
def leave(name: str, people: list[str]) -> None:
    """Take people out of a space, at once. What they wrote there stays."""
    call(operations.spaces.leave, name, people)


@app.command("set")
def change(
    name: str,
    label: Annotated[str | None, typer.Option(help=LABEL)] = None,
    follow: Annotated[str | None, typer.Option(metavar="ROLE", help=f"{FOLLOW} `nobody` ends that.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="With --follow: they can only read.")] = False,
) -> None:
    """Change the label of a space that you made, or whom it follows."""
    call(operations.spaces.change, name, label, follow, read_only)
    _warn_if_unheld(follow)


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """List every space, with its members and sizes."""
    spaces = call(operations.spaces.listing)
    for space in [] if as_json else spaces:
        named = [each["name"] + f" ({each['role']})" * (each["role"] != "member") for each in space["members"]]
        space["members"] = named if len(named) <= FEW_MEMBERS else f"{len(named)} people"
        space["name"] = space["name"] or "(a group chat's own)"
        space["bytes"] = "damaged" if space["bytes"] is None else space["bytes"]
    show(spaces, as_json, "id", "name", "label", "follows", "notes", "items", "documents", "bytes", "members")


@app.command()
def erase(name: str, yes: Annotated[bool, typer.Option("--yes", help="There is no way back.")] = False) -> None:
    """Delete a space and all that is in it."""
    if not yes:
        raise Invalid(f"This deletes all that is in {name!r}, for good. Add --yes to go ahead.")
    call(operations.spaces.erase, name)


def _warn_if_unheld(role: str | None) -> None:
    if role and role not in ("everyone", "nobody"):
        held = {person["role"] for person in call(operations.people.listing) if person["role"]}
        if role not in held:
            tell(f"Warning: nobody holds the role {role!r}. Roles in use: {', '.join(sorted(held)) or 'none'}.")
