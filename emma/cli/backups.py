"""`emma backups`: the scheduled ones."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from emma.base.errors import SetupError
from emma.cli.common import AsJson, call, group, show, tell
from emma.cli.data import Recipients, WithPassphrase, new_passphrase, report_backup
from emma.operator.client import operations

app = group("Back up on a schedule, and keep the newest.")


@app.command()
def schedule(
    folder: Path,
    hours: Annotated[int | None, typer.Option(min=1, max=24 * 366, help="From one to the next. At first 24.")] = None,
    keep: Annotated[int | None, typer.Option(min=1, help="How many stay. At first 7.")] = None,
    to: Recipients = None,
    passphrase: WithPassphrase = False,
    unencrypted: Annotated[bool, typer.Option("--unencrypted", help="Stop encrypting them.")] = False,
) -> None:
    """Have Emma back up to a folder from now on, and make the first one. What is not given stays as it was."""
    if unencrypted and (to or passphrase):
        raise SetupError("--unencrypted goes with neither --to nor --passphrase.")
    values = {"folder": str(folder.absolute())}
    values |= {name: str(value) for name, value in (("hours", hours), ("keep", keep)) if value is not None}
    if to or passphrase or unencrypted:
        values |= {"recipients": ",".join(to or ()), "passphrase": new_passphrase() if passphrase else ""}
    _save(values)
    now()


@app.command()
def now() -> None:
    """Make a scheduled backup without waiting for its time."""
    written = call(operations.backups.add_to_rotation)
    report_backup(written, is_encrypted=written["path"].endswith(".age"))


@app.command()
def status(as_json: AsJson = False) -> None:
    """List the scheduled backups. Exits with 1 when they fail or are overdue."""
    found = call(operations.backups.status)
    if as_json:
        typer.echo(json.dumps(found, ensure_ascii=False, indent=2))
    else:
        tell(f"{found['state'].capitalize()}. {found['summary']}")
        if found["backups"]:
            show(found["backups"], False, "name", "at", "bytes", "before_erasure")
    raise typer.Exit(1 if found["state"] in ("failing", "overdue") else 0)


@app.command()
def off() -> None:
    """Stop the scheduled backups. Those that were made stay."""
    _save({"folder": ""})
    tell("No more backups are scheduled. Those that were made stay, until you delete them.")


def _save(values: dict[str, str]) -> None:
    settings = {f"EMMA_BACKUP_{name.upper()}": value for name, value in values.items()}
    if outranking := [name for name, value in settings.items() if os.environ.get(name) not in (None, "", value)]:
        raise SetupError(f"Unset {', '.join(outranking)} first: the environment outranks what would be saved.")
    call(operations.backups.set_schedule, values=values)
