"""`emma console`."""

import sys
from typing import Annotated

import typer

from emma.cli.common import call, tell


def console(
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the link in a browser.")] = True,
) -> None:
    """Open the operator's console in a browser, with a link that works once."""
    link = call("console.link")
    typer.echo(link)
    tell("This link works once, within 10 minutes, on this machine.")
    if open_browser and sys.stdout.isatty():
        typer.launch(link)
