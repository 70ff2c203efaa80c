"""`emma channels`: how Telegram, LINE and email are doing, and what has not been delivered."""

from typing import Annotated

import typer

from emma.cli.common import AsJson, call, group, show, tell
from emma.operator.client import operations

app = group("See how the channels are doing, and what has not been delivered.")

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="From `emma channels deliveries`.")]


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """Show each channel's status, and how many messages wait."""
    show(
        call(operations.channels.health),
        as_json,
        "channel",
        "status",
        "waiting",
        "pending",
        "held",
        "failed",
        "problem",
    )


@app.command()
def deliveries(as_json: AsJson = False) -> None:
    """List the messages that are pending, held or failed, without their content."""
    if (rows := call(operations.channels.deliveries)) or as_json:
        show(rows, as_json, "id", "channel", "person", "state", "queued_at", "reason")
    else:
        tell("Nothing is waiting to be delivered.")


@app.command()
def retry(ids: Ids) -> None:
    """Try held or failed messages again. Each goes only to the person and account that it was written for."""
    call(operations.channels.retry, ids=ids)


@app.command()
def discard(ids: Ids) -> None:
    """Delete messages that have not been delivered."""
    call(operations.channels.discard, ids=ids)
