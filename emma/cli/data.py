"""Commands for data as a whole: backup, restore, export, erasure and imports."""

import socket
from pathlib import Path
from typing import Annotated

import typer

from emma.base.decoding import read_text
from emma.base.errors import Conflict, EmmaError, Invalid
from emma.base.interruption import signals_deferred
from emma.base.ownership import reach
from emma.base.paths import data_folder
from emma.cli.common import AsJson, call, group, show, tell
from emma.operator.client import operations

importing = group("Move in from another assistant.")

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]


def backup(file: Path, overwrite: Overwrite = False) -> None:
    """Write a verified backup of everything, secrets included. Emma can keep serving."""
    result = call(operations.backups.create, path=str(file.absolute()), overwrite=overwrite)
    if result["left_out"]:
        raise EmmaError("\n".join([f"{file} was written, but without these:", *result["left_out"]]))
    tell(f"Backed up {result['people']} people to {file}. It is not encrypted, so keep it somewhere safe.")


def restore(
    file: Path,
    person: Annotated[str | None, typer.Option(help="Restore this person's home alone.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Restore everything, with Emma stopped, or one person at any time."""
    if person is None:
        _restore_everything(file, data_folder(), overwrite)
        tell(f"Restored {len(call(operations.people.listing))} people. Emma can be started again.")
    elif call(operations.backups.restore_person, path=str(file.absolute()), name=person, overwrite=overwrite):
        tell(f"Restored {person}, with no account or key. Invite them again: emma people invite '{person}'")
    else:
        tell(f"Restored {person}'s home.")


def export(name: str, markdown: Annotated[bool, typer.Option("--markdown", help="For reading.")] = False) -> None:
    """Print everything that Emma holds about a person, as JSON. This is audited."""
    typer.echo(call(operations.data.export, name=name, markdown=markdown))


def erase(name: str, yes: Annotated[bool, typer.Option("--yes", help="Really do it.")] = False) -> None:
    """Erase a person and everything of theirs, for good."""
    if not yes:
        raise Invalid(f"This cannot be undone. To erase {name}, add --yes.")
    call(operations.data.erase, name=name)
    tell(f"Erased {name}. Backups made earlier still hold their data.")


def import_people(file: Path) -> None:
    """Add everyone in a CSV file with a name column and a column for each channel, or nobody. Prints their ids."""
    from emma.operator.archive.people_csv import other_columns

    text = read_text(file)
    typer.echo("\n".join(call(operations.imports.people_table, text=text)))
    if others := other_columns(text):
        tell(f"These columns name no channel, and were passed over: {', '.join(map(repr, others))}.")


@importing.command()
def hermes(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    assign: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM=NAME", help="Give an ownerless session or a memory file to someone."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would happen.")] = False,
    with_tool_answers: Annotated[
        bool, typer.Option("--with-tool-answers", help="Keep replies that may quote other people.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import a Hermes Agent home. Each session goes to the person that its sender is bound to."""
    pairs = [pair.partition("=") for pair in assign or ()]
    if not all(item and name for item, _, name in pairs):
        raise Invalid("--assign takes ITEM=NAME, such as USER.md=Mei.")
    report = call(
        operations.imports.hermes_home,
        folder=str(folder.absolute()),
        assign={item: name for item, _, name in pairs},
        dry_run=dry_run,
        with_tool_answers=with_tool_answers,
    )
    show(report, as_json, "item", "person", "added", "left_out", "note")
    if dry_run:
        tell("That was a dry run: nothing was changed.")


def _restore_everything(file: Path, folder: Path, overwrite: bool) -> None:
    from emma.operator.archive import restore

    with reach(folder) as found:
        if isinstance(found, socket.socket):
            raise Conflict("Emma is running. Stop it to restore everything, or restore one person with --person.")
        restore.finish(folder)
        if restore.holds_data(folder) and not overwrite:
            raise Conflict(f"{folder} holds data. Add --overwrite to replace Emma's files there with the backup's.")
        with signals_deferred(lambda: tell("Finishing the restore first.")):
            left_out = restore.unpack(file, folder)
            settings_copy = restore.keep_settings(folder)
            restore.commit(folder)
    if left_out:
        tell(f"Files that are not Emma's were left in the backup: {len(left_out)}, such as {left_out[0]!r}.")
    if settings_copy:
        tell(f"The backup's settings now hold. Those that were here are kept as {settings_copy}.")
