"""`emma doctor` and `emma selftest`."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import typer

from emma.app.admin import open_admin
from emma.base.errors import EmmaError, StorageError
from emma.base.paths import data_folder
from emma.cli.common import AsJson, show
from emma.operator.client import operations

COLOURS = {"ok": "green", "pass": "green", "note": "yellow", "fail": "red"}


def doctor(as_json: AsJson = False) -> None:
    """Check permissions, settings, databases, the audit chain, the model and the channels."""
    _report(_findings(), as_json)


def selftest(as_json: AsJson = False) -> None:
    """See the promise hold: two people and a model that repeats all it is shown, on a scratch data folder."""
    from emma.app.selftest.checks import run_checks

    with tempfile.TemporaryDirectory(prefix="emma-selftest-") as scratch:
        results = run_checks(Path(scratch))
        _report(
            (
                {"status": "fail" if fault else "pass", "check": check, "detail": fault or ""}
                for check, fault in results
            ),
            as_json,
        )


def _findings() -> Iterator[Mapping[str, Any]]:
    try:
        with open_admin(data_folder()) as admin:
            yield from admin.stream(operations.doctor.examine)
    except StorageError as error:
        cause = error.message.partition(" The operator")[0]
        yield {"check": "databases", "status": "fail", "detail": f"{cause} Restore: `emma restore BACKUP --overwrite`."}
    except EmmaError as error:
        yield {"check": "settings", "status": "fail", "detail": error.message}


def _report(findings: Iterable[Mapping[str, Any]], as_json: bool) -> None:
    seen = []
    for finding in findings:
        seen.append(finding)
        if not as_json:
            status = typer.style(f"{finding['status']:4}", fg=COLOURS[finding["status"]], bold=True)
            typer.echo(f"{status}  {finding['check']:12} {finding['detail']}".rstrip())
    if as_json:
        show(seen, as_json)
    if any(finding["status"] == "fail" for finding in seen):
        raise typer.Exit(1)
