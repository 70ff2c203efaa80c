"""`emma tools`."""

from typing import Annotated

import typer

from emma.cli.common import AsJson, call, group, show, tell
from emma.operator.client import operations

app = group("Set up MCP servers, and say who may use their tools and the built-in ones.")

People = Annotated[list[str] | None, typer.Argument(metavar="[PERSON]...")]
Roles = Annotated[list[str] | None, typer.Option(help="Everyone with this role. Repeat for more.")]


@app.command()
def add(
    name: str,
    url: Annotated[str | None, typer.Option(help="Its streamable HTTP address.")] = None,
    command: Annotated[str | None, typer.Option(help="Or a program that speaks MCP on standard input.")] = None,
    credential: Annotated[
        str | None, typer.Option(help="The header, or environment variable, for each person's own secret.")
    ] = None,
    label: Annotated[str, typer.Option(help="Of its answers: open, private or sensitive.")] = "private",
    timeout: Annotated[float, typer.Option(help="Seconds for one call.")] = 30,
    oauth: Annotated[bool, typer.Option("--oauth", help="Each person signs in, from their own page.")] = False,
) -> None:
    """Add a tool server."""
    call(
        operations.tools.add,
        name=name,
        url=url,
        command=command,
        credential=credential,
        label=label,
        timeout=timeout,
        oauth=oauth,
    )
    tell(f"Nobody can use it yet. `emma tools grant {name} --role member` grants it to everyone with that role.")


@app.command()
def grant(name: str, people: People = None, role: Roles = None) -> None:
    """Let people use a server's tools."""
    call(operations.tools.grant, name=name, names=people or [], roles=role or [])


@app.command()
def revoke(name: str, people: People = None, role: Roles = None) -> None:
    """Take a grant back, at once."""
    call(operations.tools.revoke, name=name, names=people or [], roles=role or [])


@app.command()
def remove(name: str) -> None:
    """Remove a tool server and its grants."""
    call(operations.tools.remove, name=name)


@app.command()
def on(name: str, role: Roles = None) -> None:
    """Turn a built-in tool on: for everyone, or only for some roles."""
    call(operations.tools.switch, name=name, is_on=True, roles=role or [])


@app.command()
def off(name: str) -> None:
    """Turn a built-in tool off, at once."""
    call(operations.tools.switch, name=name, is_on=False)


@app.command()
def switches(as_json: AsJson = False) -> None:
    """List the built-in tools, and who has each."""
    show(call(operations.tools.switches), as_json, "name", "on", "roles")


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """List the tool servers and their grants."""
    show(call(operations.tools.listing), as_json, "name", "address", "credential", "label", "people", "roles")
