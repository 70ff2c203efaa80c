"""Moving in: people from a table, and conversations from Hermes Agent, ChatGPT and Open WebUI."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import Conflict, Invalid
from emma.base.levels import Level
from emma.features.conversations import sessions
from emma.features.memory.indexer import Indexer
from emma.homes import note_changes
from emma.homes.homes import Homes
from emma.homes.kept_out import IMPORTED, is_kept_out
from emma.homes.messages import tip
from emma.homes.notes import Note
from emma.homes.tables.conversations import Session, StoredMessage, Title
from emma.homes.tables.memory import StoredNote
from emma.homes.transaction import HomeTransaction
from emma.identity import people
from emma.identity.accounts import Account
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Binding, Principal
from emma.operator.archive import hermes
from emma.operator.archive.chats.conversation import ImportedConversation
from emma.operator.archive.chats.storing import ImportCounts, add_conversations, add_message, turn_key
from emma.operator.archive.people_csv import PersonRow, read_people
from emma.operator.operations.people import PeopleOperations
from emma.text.scanner import Scanner, label_for


@dataclass(frozen=True)
class ImportOperations:
    """Brings in people and their earlier conversations."""

    system: Database
    directory: Directory
    homes: Homes
    scanner: Scanner
    indexer: Indexer
    people: PeopleOperations

    async def people_table(self, operator: Operator, text: str, roles_from: str = "") -> list[str]:
        """Adds everyone in a CSV table, or nobody. Returns their principal ids."""
        newcomers = await asyncio.to_thread(read_people, text, roles_from)
        await self.directory.read(lambda tx: _check_all_are_new(tx, newcomers))
        return await self.people.add_with_accounts(operator, [(new.name, new.role, new.accounts) for new in newcomers])

    async def hermes_home(
        self, operator: Operator, folder: str, assign: dict[str, str], dry_run: bool, with_tool_answers: bool
    ) -> list[dict[str, Any]]:
        """Imports a Hermes Agent home, and reports on each item without its content.

        `assign` gives sessions (by id) and memory files (by name) to people.
        """
        found = await asyncio.to_thread(hermes.read_sessions, Path(folder), with_tool_answers=with_tool_answers)
        memories = await asyncio.to_thread(hermes.read_memories, Path(folder))
        if unknown := assign.keys() - memories.keys() - {session.id for session in found}:
            raise Invalid(f"{min(unknown)!r} is neither a session nor a memory file there.")
        owners = await self.directory.read(lambda tx: _owners(tx, found, assign))
        if not dry_run:
            principals = sorted({owner.id for owner in owners.values()})
            await self.system.write(lambda tx: audit.record(tx, operator.name, "import.hermes", principals=principals))

        async def move(item: hermes.HermesSession | list[str], owner: Principal | None) -> int:
            if owner is None:
                return 0
            state = self.homes.whole(operator, owner.id).state
            run = state.read if dry_run else state.write
            if isinstance(item, list):
                return await run(lambda tx: _add_memories(tx, self.scanner, item, dry_run))
            return await run(lambda tx: _add_session(tx, item, owner.id, dry_run))

        report = []
        for name, item in ({session.id: session for session in found} | memories).items():
            owner = owners.get(name)
            session = item if isinstance(item, hermes.HermesSession) else None
            sender = session and session.sender and f"{session.sender.channel} {session.sender.subject}"
            why_not = (
                f"skipped: {sender} is bound to nobody" if sender else "skipped: it has no one owner, so use --assign"
            )
            counts = {"added": await move(item, owner), "left_out": session.left_out if session else 0}
            report.append({"item": name, "person": owner and owner.name, **counts, "note": None if owner else why_not})
        return report

    async def begin_chats(
        self, operator: Operator, source: str, accounts: list[str | None], name: str | None, dry_run: bool
    ) -> list[str | None]:
        """Returns the name of the person who gets each account's chats, if any does, and puts the import on record."""
        owners = await self.directory.read(lambda tx: _owners_of_accounts(tx, source, accounts, name))
        if not dry_run and (principals := sorted({owner.id for owner in owners if owner})):
            await self.system.write(
                lambda tx: audit.record(tx, operator.name, f"import.{source}", principals=principals)
            )
        return [owner.name if owner else None for owner in owners]

    async def chats(
        self, operator: Operator, source: str, name: str, batch: list[dict[str, Any]], dry_run: bool
    ) -> ImportCounts:
        """Adds some of an export's conversations to a person's home, all or none."""
        conversations = msgspec.convert(batch, list[ImportedConversation])
        owner = (await self.directory.read(lambda tx: people.named(tx, name))).id
        state = self.homes.whole(operator, owner).state
        if dry_run:
            return await state.read(lambda tx: add_conversations(tx, source, conversations, owner, dry_run))
        await state.scan_ahead(message.text for one in conversations for message in one.messages)
        counts = await state.write(lambda tx: add_conversations(tx, source, conversations, owner, dry_run))
        self.indexer.notice(owner)
        return counts


def _owners_of_accounts(
    tx: Transaction, channel: str, accounts: list[str | None], name: str | None
) -> list[Principal | None]:
    def bound_to(subject: str | None) -> Principal | None:
        binding = tx.get(Binding, **Account.parse(channel, subject).columns()) if subject else None
        return tx.get(Principal, id=binding.principal_id) if binding else None

    owners = list(map(bound_to, accounts))
    if name is None:
        return owners
    person = people.named(tx, name)
    if len(list(filter(None, accounts))) > 1:
        raise Conflict("These are the chats of several accounts. Leave out --person, and bind each account first.")
    if other := next((owner for owner in owners if owner and owner.id != person.id), None):
        raise Conflict(f"These chats are {other.name}'s, so they cannot go to someone else.")
    return [person for _ in accounts]


def _check_all_are_new(tx: Transaction, newcomers: list[PersonRow]) -> None:
    first_seen: dict[object, int] = {}
    for new in newcomers:
        if people.find(tx, new.name) or first_seen.setdefault(people.folded(new.name), new.line) != new.line:
            raise Conflict(f"Line {new.line}: someone is already called {new.name!r}. Nobody was added.")
        for account in new.accounts:
            if tx.get(Binding, **account.columns()) or first_seen.setdefault(account, new.line) != new.line:
                raise Conflict(f"Line {new.line}: {account.subject} is someone else's account. Nobody was added.")


def _owners(tx: Transaction, found: list[hermes.HermesSession], assign: dict[str, str]) -> dict[str, Principal]:
    owners = {item: people.named(tx, name) for item, name in assign.items()}
    for session in found:
        binding = session.sender and tx.get(Binding, **session.sender.columns())
        sender = binding and tx.get(Principal, id=binding.principal_id)
        if sender and owners.setdefault(session.id, sender).id != sender.id:
            raise Conflict(f"Session {session.id} is {sender.name}'s, so it cannot go to someone else.")
    return owners


def _add_session(tx: HomeTransaction, session: hermes.HermesSession, owner: str, dry_run: bool) -> int:
    """Adds the messages that an earlier import has not. Nobody labelled them, so they count as private."""
    session_id = f"hermes_{session.id}"
    if is_kept_out(tx, session_id):
        return 0
    new = [said for said in session.messages if not tx.has(StoredMessage, turn_key=turn_key(session_id, said.id))]
    if dry_run or not new:
        return len(new)
    common = {"label": Level.PRIVATE, "surface": IMPORTED}
    times = {"started_at": session.messages[0].at, "last_active": session.messages[-1].at}
    tx.insert_new(Session, id=session_id, source=session.source, **times, **common)
    # A title is written by the model, from the same answers that were left out.
    if session.title and not session.left_out and not tx.has(Title, title=session.title):
        tx.insert_new(Title, session_id=session_id, title=session.title[: sessions.MAX_TITLE_LENGTH], **common)
    for seq, said in enumerate(new, tip(tx, session_id) + 1):
        add_message(tx, session_id, said, seq, seq - 1, owner, exposed=False)
    return len(new)


def _add_memories(tx: HomeTransaction, scanner: Scanner, entries: list[str], dry_run: bool) -> int:
    notes = [Note("memory", entry, max(Level.PRIVATE, label_for(scanner, entry))) for entry in dict.fromkeys(entries)]
    new = [note for note in notes if not tx.has(StoredNote, identity=note.identity)]
    if not dry_run:
        note_changes.save(tx, new)
    return len(new)
