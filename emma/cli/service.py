"""`emma service`: keep the daemon running under launchd or systemd."""

import json
from typing import TYPE_CHECKING

import typer

from emma.base.paths import data_folder
from emma.cli.common import AsJson, group, tell

if TYPE_CHECKING:
    from emma.operator.service.service import Service

app = group("Run Emma in the background, under launchd or systemd.")


def _service() -> "Service":
    from emma.operator.service.service import Service, find_manager

    return Service(find_manager(), say=tell)


@app.command()
def install() -> None:
    """Start Emma now and keep it running. Settings in this shell are saved in the data folder."""
    _service().install(data_folder())


@app.command()
def reload() -> None:
    """Restart with the definition and settings as they are on disk. A definition that fails is rolled back."""
    _service().reload()


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show whether the service runs as defined and answers. Exits with 1 when it does not."""
    service = _service()
    found = service.status()
    facts = {
        "manager": service.manager.name,
        "definition": str(service.manager.path),
        "log": str(found.home / "logs" / "emma.log"),
        "pid": found.job.pid if found.job else None,
    }
    if as_json:
        ports = {listener.port: answered for listener, answered in found.answers.items()}
        typer.echo(json.dumps({"healthy": not found.fault, "fault": found.fault, **facts, "ports": ports}, indent=2))
    else:
        typer.echo(f"{found.fault} Try `emma service reload`." if found.fault else "Emma is running.")
        rows = facts | {str(port): "answers" if answered else "silent" for port, answered in found.answers.items()}
        for name, value in rows.items():
            typer.echo(f"  {name:22}{value or 'none'}")
    raise typer.Exit(1 if found.fault else 0)


@app.command()
def uninstall() -> None:
    """Stop the service and remove its definition. Data and settings stay."""
    removed = _service().uninstall()
    tell("The service is removed. The data folder is untouched." if removed else "No service is installed.")
