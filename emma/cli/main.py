"""Every command, and the one place where an error becomes a line of text."""

import os
import sys
from typing import Annotated

import typer

from emma import __version__
from emma.base.errors import EmmaError
from emma.cli import (
    backups,
    channels,
    chat,
    checks,
    connect,
    connect_chat,
    connect_email,
    connect_model,
    console,
    data,
    keys,
    knowledge,
    models,
    people,
    rules,
    scan,
    serve,
    service,
    spaces,
    tools,
    usage,
)
from emma.cli.common import tell

app = typer.Typer(
    help="One assistant for many people, with nothing shared by accident.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(serve.init)
app.command()(serve.serve)
app.command()(chat.chat)
app.command()(console.console)
app.command()(rules.audit)
app.command()(checks.doctor)
app.command()(scan.scan)
app.command()(checks.selftest)
app.command()(data.backup)
app.command()(data.restore)
app.add_typer(backups.app, name="backups")
app.add_typer(data.importing, name="import")
app.add_typer(connect.app, name="connect")
connect.app.command()(connect_model.model)
connect.app.command()(connect_chat.telegram)
connect.app.command()(connect_chat.line)
connect.app.command()(connect_email.email)
app.add_typer(channels.app, name="channels")
app.add_typer(models.app, name="models")
app.add_typer(people.app, name="people")
people.app.command()(data.export)
people.app.command()(data.erase)
people.app.command("import")(data.import_people)
app.add_typer(keys.app, name="keys")
app.add_typer(keys.gateways, name="gateways")
app.add_typer(keys.clearance, name="clearance")
app.add_typer(rules.app, name="rules")
app.add_typer(service.app, name="service")
app.add_typer(tools.app, name="tools")
app.add_typer(usage.budget, name="budget")
app.command()(usage.usage)
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(spaces.app, name="spaces")


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if version:
        typer.echo(__version__)


def main() -> None:
    os.umask(0o077)
    try:
        app(prog_name="emma")
    except EmmaError as error:
        tell(f"emma: {error.message}")
        sys.exit(1)
    except OSError as error:
        tell(f"emma: {error.strerror}: {error.filename}" if error.filename else f"emma: {error}")
        sys.exit(1)
