"""`emma people`."""

from typing import Annotated

import typer

from emma.cli.common import AsJson, call, group, show, tell
from emma.identity.channel_registry import ACCOUNT_CHANNELS
from emma.operator.client import operations

app = group("Add, invite and manage people.")

ONLY_HERE = "Until EMMA_PUBLIC_URL is set, it opens only on this machine. Joining in your browser signs you out."

Channel = Annotated[str, typer.Argument(help=f"{', '.join(ACCOUNT_CHANNELS[:-1])} or {ACCOUNT_CHANNELS[-1]}.")]
Subject = Annotated[str, typer.Argument(help="The user id on that channel, or the email address.")]


@app.command()
def add(names: list[str]) -> None:
    """Add people, each with a home of their own. Prints their ids."""
    typer.echo("\n".join(call(operations.people.add, names=names)))


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """List people and their accounts."""
    people = call(operations.people.listing)
    for person in [] if as_json else people:
        person["bindings"] = [
            f"{b['channel']}:{b['subject']}"
            + (f" (at most {b['ceiling']})" if b["ceiling"] else "")
            + (f" (chose {b['chosen']})" if "chosen" in b else "")
            for b in person["bindings"]
        ]
    show(people, as_json, "id", "name", "role", "status", "bindings")


@app.command()
def invite(name: str, days: Annotated[float, typer.Option(help="How long the code lasts.")] = 7) -> None:
    """Print a one-time code, which the person opens in a browser, or sends from the account that they want to use."""
    typer.echo(code := call(operations.people.invite, name=name, days=days))
    tell(f"In a browser, opening this link uses it: {(link := call(operations.channels.browser_link, code=code))}")
    if link.startswith("http://localhost:"):
        tell(ONLY_HERE)
    if bot_link := call(operations.channels.invitation_link, code=code):
        tell(f"On Telegram, opening this link sends it: {bot_link}")
    tell(f"Give this to {name} alone. Whoever uses it within {days:g} days becomes {name}.")
    tell(f"Any earlier code for {name} no longer works.")


@app.command()
def invitations(as_json: AsJson = False) -> None:
    """List the invitations that are still open."""
    show(call(operations.people.open_invitations), as_json, "id", "name", "expires_at")


@app.command()
def uninvite(name: str) -> None:
    """Cancel a person's invitation, at once."""
    call(operations.people.uninvite, name=name)


@app.command()
def bind(name: str, channel: Channel, subject: Subject) -> None:
    """Bind an account to a person, or confirm one that they linked themselves."""
    call(operations.people.bind, name=name, channel=channel, subject=subject)


@app.command()
def unbind(name: str, channel: Channel, subject: Subject) -> None:
    """Take an account away from a person, at once."""
    call(operations.people.unbind, name=name, channel=channel, subject=subject)


@app.command()
def suspend(name: str) -> None:
    """Refuse a person on every surface, at once. Their data stays."""
    call(operations.people.suspend, name=name)


@app.command()
def resume(name: str) -> None:
    """End a suspension, and send the replies that it held."""
    call(operations.people.resume, name=name)


@app.command()
def rename(name: str, new_name: str) -> None:
    """Change what a person is called. Their accounts, keys and data stay theirs."""
    call(operations.people.rename, name=name, new_name=new_name)


@app.command()
def role(name: str, role: str) -> None:
    """Give a person a role, to which models, tools and spaces can be granted."""
    call(operations.people.set_role, name=name, role=role)
