"""`emma doctor` and `emma selftest`."""

from collections.abc import Iterable, Iterator, Mapping

import typer

from emma.admin.client import open_admin
from emma.cli.common import AsJson, show
from emma.errors import EmmaError, StorageError
from emma.paths import data_folder

COLOURS = {"ok": "green", "pass": "green", "note": "yellow", "fail": "red"}


def doctor(as_json: AsJson = False) -> None:
    """Check permissions, settings, databases, the audit chain, the model and the channels."""
    _report(_findings(), as_json)


def _findings() -> Iterator[Mapping[str, str]]:
    try:
        with open_admin(data_folder()) as admin:
            yield from admin.stream("doctor.examine")
    except StorageError as error:
        cause = error.message.partition(" The operator")[0]
        yield {"check": "databases", "status": "fail", "detail": f"{cause} Restore: `emma restore BACKUP --overwrite`."}
    except EmmaError as error:
        yield {"check": "settings", "status": "fail", "detail": error.message}


def _report(findings: Iterable[Mapping[str, str]], as_json: bool) -> None:
    seen = []
    for finding in findings:
        seen.append(finding)
        if not as_json:
            status = typer.style(f"{finding['status']:4}", fg=COLOURS[finding["status"]], bold=True)
            typer.echo(f"{status}  {finding['check']:12} {finding['detail']}")
    if as_json:
        show(seen, as_json)
    if any(finding["status"] == "fail" for finding in seen):
        raise typer.Exit(1)
