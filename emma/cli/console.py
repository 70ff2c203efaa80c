"""`emma console`."""

import socket
import sys
from typing import Annotated

import typer

from emma.base.errors import SetupError
from emma.base.ownership import reach
from emma.base.paths import data_folder
from emma.cli.common import call, tell
from emma.operator.client import operations


def console(
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the link in a browser.")] = True,
) -> None:
    """Open the operator's console in a browser, with a link that works once."""
    with reach(data_folder()) as found:
        if not isinstance(found, socket.socket):
            raise SetupError("The console is served by the daemon, which is not running. Start it with `emma serve`.")
    link = call(operations.console.link)
    typer.echo(link)
    tell("This link works once, within 10 minutes, on this machine.")
    if open_browser and sys.stdout.isatty():
        typer.launch(link)
