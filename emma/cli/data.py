"""Commands for data as a whole: backup, restore, export, erasure and imports."""

import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emma.base.decoding import read_text
from emma.base.errors import Conflict, EmmaError, Invalid
from emma.base.interruption import signals_deferred
from emma.base.ownership import reach
from emma.base.paths import data_folder
from emma.cli import import_chats
from emma.cli.common import AsJson, call, group, show, tell
from emma.cli.connecting import ask_secret
from emma.cli.serve import own_key
from emma.operator.client import operations

if TYPE_CHECKING:
    from emma.operator.operations.backups import Written

PASSPHRASE = "EMMA_BACKUP_PASSPHRASE"

importing = group("Move in from another assistant.")
importing.command()(import_chats.chatgpt)
importing.command()(import_chats.openwebui)

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]
Recipients = Annotated[
    list[str] | None, typer.Option("--to", metavar="KEY", help="Encrypt to this age public key. It can be repeated.")
]
WithPassphrase = Annotated[bool, typer.Option("--passphrase", help="Encrypt to a passphrase, which is asked for.")]


def backup(file: Path, overwrite: Overwrite = False, to: Recipients = None, passphrase: WithPassphrase = False) -> None:
    """Write a verified backup of everything, secrets included. Emma can keep serving."""
    if file.suffix == ".age" and not (to or passphrase):
        raise Invalid(f"{file} would not be encrypted. Add --passphrase or --to KEY, or choose another name.")
    written = call(
        operations.backups.create,
        path=str(file.absolute()),
        overwrite=overwrite,
        recipients=to or [],
        passphrase=new_passphrase() if passphrase else None,
    )
    report_backup(written, is_encrypted=bool(to or passphrase))


def new_passphrase() -> str:
    """Asks for a passphrase, and twice where it is typed: nothing opens a backup whose passphrase had a slip."""
    passphrase = ask_secret("Passphrase", PASSPHRASE, None)
    is_typed = sys.stdin.isatty() and not os.environ.get(PASSPHRASE)
    if is_typed and ask_secret("The same again", PASSPHRASE, None) != passphrase:
        raise Invalid("The two passphrases differ. Nothing was written.")
    return passphrase


def report_backup(written: "Written", *, is_encrypted: bool) -> None:
    if written["left_out"]:
        raise EmmaError("\n".join([f"{written['path']} was written, but without these:", *written["left_out"]]))
    care = "It is not encrypted, so keep it somewhere safe."
    if is_encrypted:
        care = "It is encrypted, so keep what opens it somewhere other than this machine."
    tell(f"Backed up {written['people']} people to {written['path']}. {care}")


def restore(
    file: Path,
    person: Annotated[str | None, typer.Option(help="Restore this person's home alone.")] = None,
    overwrite: Overwrite = False,
    identity: Annotated[Path | None, typer.Option(metavar="FILE", help="The age key file that opens it.")] = None,
) -> None:
    """Restore everything, with Emma stopped, or one person at any time."""
    keys, passphrase = _what_opens(file, identity)
    if person is None:
        _restore_everything(file, data_folder(), overwrite, keys, passphrase)
        tell(f"Restored {len(call(operations.people.listing))} people. Emma can be started again.")
    elif call(
        operations.backups.restore_person,
        path=str(file.absolute()),
        name=person,
        overwrite=overwrite,
        keys=keys,
        passphrase=passphrase,
    ):
        tell(f"Restored {person}, with no account or key. Invite them again: emma people invite '{person}'")
    else:
        tell(f"Restored {person}'s home.")


def export(name: str, markdown: Annotated[bool, typer.Option("--markdown", help="For reading.")] = False) -> None:
    """Print everything that Emma holds about a person, as JSON. This is audited."""
    typer.echo(call(operations.data.export, name=name, markdown=markdown))


def erase(
    name: str,
    yes: Annotated[bool, typer.Option("--yes", help="Really do it.")] = False,
    keep_shared: Annotated[
        bool, typer.Option("--keep-shared", help="Leave their notes, documents and list items in spaces.")
    ] = False,
) -> None:
    """Erase a person and everything of theirs, for good."""
    if not yes:
        warning = f"This cannot be undone. To erase {name}, add --yes."
        if not keep_shared and (count := call(operations.data.count_shared, name=name)):
            warning += f" Others lose the notes, documents and list items that they put in spaces ({count})"
            warning += ", unless you add --keep-shared."
        raise Invalid(warning)
    call(operations.data.erase, name=name, keep_shared=keep_shared)
    tell(f"Erased {name}. Backups made earlier still hold their data. `emma doctor` names the scheduled ones.")
    if (key := own_key(data_folder())) and not call(operations.first_run.own_key, key=key, name=name)["works"]:
        tell("`emma chat` has no working key now. `emma init` mends it.")


def import_people(
    file: Path,
    roles_from: Annotated[str, typer.Option(metavar="COLUMN", help="Give each the role in this column.")] = "",
) -> None:
    """Add everyone in a spreadsheet with a name column and a column for each channel, or nobody. Prints their ids."""
    from emma.operator.archive.people_csv import other_columns
    from emma.operator.archive.people_sheet import WORKBOOKS, first_sheet

    text = first_sheet(file) if file.suffix.lower() in WORKBOOKS else read_text(file)
    typer.echo("\n".join(call(operations.imports.people_table, text=text, roles_from=roles_from)))
    if others := other_columns(text, roles_from):
        tell(f"These columns name no channel, and were passed over: {', '.join(map(repr, others))}.")


@importing.command()
def hermes(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    assign: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM=NAME", help="Give an ownerless session or a memory file to someone."),
    ] = None,
    dry_run: import_chats.DryRun = False,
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


def _what_opens(file: Path, identity: Path | None) -> tuple[list[str], str | None]:
    """Returns the secret keys or the passphrase that a backup needs, if any."""
    from emma.operator.archive.encryption import SECRET_KEY, is_encrypted, wants_key

    if not is_encrypted(file):
        return [], None
    if identity:
        if keys := SECRET_KEY.findall(read_text(identity)):
            return keys, None
        raise Invalid(f"{identity} has no line that starts with AGE-SECRET-KEY-1, as a file from `age-keygen` has.")
    if wants_key(file):
        raise Invalid(f"{file} is encrypted to an age key. Name the file with its secret key: --identity FILE.")
    return [], ask_secret("Passphrase", PASSPHRASE, None)


def _restore_everything(file: Path, folder: Path, overwrite: bool, keys: list[str], passphrase: str | None) -> None:
    from emma.operator.archive import restore
    from emma.operator.archive.encryption import decrypt, is_encrypted, plain_file
    from emma.operator.archive.handled_messages import keep_handled
    from emma.operator.archive.revocations import keep_revocations

    with reach(folder) as found:
        if isinstance(found, socket.socket):
            raise Conflict("Emma is running. Stop it to restore everything, or restore one person with --person.")
        restore.finish(folder)
        if restore.holds_data(folder) and not overwrite:
            raise Conflict(f"{folder} holds data. Add --overwrite to replace Emma's files there with the backup's.")
        with signals_deferred(lambda: tell("Finishing the restore first.")), plain_file(folder, file) as plain:
            if is_encrypted(file):
                decrypt(file, plain, keys, passphrase)
                file = plain
            left_out = restore.unpack(file, folder)
            revoked = keep_revocations(folder, folder / restore.UNPACKING)
            keep_handled(folder, folder / restore.UNPACKING)
            settings_copy = restore.keep_settings(folder)
            restore.commit(folder)
    if revoked is None:
        tell("The keys and accounts are those of the backup's day. Revoke again any that you have revoked since.")
    elif revoked:
        kinds = ", ".join(f"{kind}: {count}" for kind, count in revoked.items())
        tell(f"Access that has ended since the backup stays ended ({kinds}).")
    if left_out:
        tell(f"Files that are not Emma's were left in the backup: {len(left_out)}, such as {left_out[0]!r}.")
    if settings_copy:
        tell(f"The backup's settings now hold. Those that were here are kept as {settings_copy}.")
