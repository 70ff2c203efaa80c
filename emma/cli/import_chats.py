"""`emma import chatgpt` and `emma import openwebui`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emma.app.admin import open_admin
from emma.base.errors import Invalid
from emma.base.paths import data_folder
from emma.cli.common import AsJson, show, tell
from emma.operator.client import operations

if TYPE_CHECKING:
    from emma.operator.archive.chats.conversation import ImportedConversation

BATCH_CHARACTERS = 1_000_000  # To a transaction, for which the person's own turns wait
MOST_FAULTS_SHOWN = 10
COUNTS = ("conversations", "messages", "already_here", "left_out")

Exports = Annotated[list[Path], typer.Argument(metavar="PATH...", help="A zip file, a folder or JSON.", exists=True)]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would happen.")]


def chatgpt(
    paths: Exports,
    person: Annotated[str, typer.Option(help="Whose conversations they are.")],
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Import one person's conversations from ChatGPT's export."""
    _import("chatgpt", paths, person, dry_run, as_json)


def openwebui(
    paths: Exports,
    person: Annotated[str | None, typer.Option(help="Whose chats they are, if their account is not bound.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Import Open WebUI's export. Each chat goes to the person that its account is bound to."""
    _import("openwebui", paths, person, dry_run, as_json)


def _import(source: str, paths: list[Path], person: str | None, dry_run: bool, as_json: bool) -> None:
    from emma.operator.archive.chats.files import read_export

    conversations, faults = read_export(source, paths)
    by_account = defaultdict(list)
    for conversation in conversations:
        by_account[conversation.account].append(conversation)
    report: list[dict[str, Any]] = []
    with open_admin(data_folder()) as admin:
        owners = admin.call(
            operations.imports.begin_chats, source=source, accounts=list(by_account), name=person, dry_run=dry_run
        )
        for (account, theirs), owner in zip(by_account.items(), owners, strict=True):
            if owner is None:
                whose = f"the account {account}, which is bound to nobody" if account else "no named account"
                faults.append(f"{len(theirs)} chats of {whose}. Bind it, or import that person's export with --person.")
                continue
            counts = Counter(left_out=sum(conversation.left_out for conversation in theirs))
            for batch in _batches(theirs):
                counts.update(
                    admin.call(operations.imports.chats, source=source, name=owner, batch=batch, dry_run=dry_run)
                )
            report.append({"person": owner} | {name: counts[name] for name in COUNTS})
    if report or as_json:
        show(report, as_json, "person", *COUNTS)
    if dry_run:
        tell("That was a dry run: nothing was changed.")
    _warn_of_retention(conversations)
    if faults:
        more = [f"And {len(faults) - MOST_FAULTS_SHOWN:,} more."] if faults[MOST_FAULTS_SHOWN:] else []
        raise Invalid("\n".join(["These were not imported:", *faults[:MOST_FAULTS_SHOWN], *more]))
    if not conversations:
        raise Invalid("Nothing was said in any of these conversations.")


def _batches(conversations: list["ImportedConversation"]) -> Iterator[list[dict[str, Any]]]:
    import msgspec

    batch, size = [], 0
    for conversation in conversations:
        batch.append(msgspec.to_builtins(conversation))
        size += sum(len(message.text) + 200 for message in conversation.messages)  # A short row takes time too.
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _warn_of_retention(conversations: list["ImportedConversation"]) -> None:
    from emma.base.settings import Settings

    if days := Settings.load(data_folder()).retention_days:
        oldest = time.time() - days * 86400
        if quiet := sum(0 < max(message.at for message in one.messages) < oldest for one in conversations):
            tell(f"{quiet} have been quiet for longer than EMMA_RETENTION_DAYS, so Emma deletes them within a day.")
