"""Who reads each saved Open WebUI chat. No header says so, so it is inferred from the accounts that use the chat."""

import asyncio
from collections.abc import Iterable, Mapping
from enum import StrEnum

from cachetools import LRUCache

from emma.base.db import Transaction
from emma.base.ids import digest
from emma.identity.accounts import STORED_ISSUER, Account
from emma.identity.directory import Directory
from emma.identity.tables import Binding, ChatUse, ChatWriter, ListedHome, Principal

MAX_CHATS_PER_ACCOUNT = 20_000
MAX_REMEMBERED_CHATS = 20_000

LINK_WRITER = "UPDATE chat_writers SET principal_id = :person WHERE id = :id AND principal_id IS NOT :person"

UNLISTED = "SELECT id FROM principals WHERE id NOT IN (SELECT principal_id FROM listed_homes)"
USED_BY = """
    SELECT 1 FROM chat_uses CROSS JOIN chat_writers ON chat_writers.id = writer
    WHERE chat = :chat AND principal_id = :person
"""

# An account's own oldest chat goes. Shared ones go last, since they are the ones that must not be forgotten.
MAKE_ROOM = """
    DELETE FROM chat_uses WHERE id = CASE WHEN (SELECT count(*) FROM chat_uses WHERE writer = :writer) >= :most
    THEN (SELECT id FROM chat_uses WHERE writer = :writer ORDER BY audience = 'shared', id LIMIT 1) END
"""


class Audience(StrEnum):
    UNKNOWN = "unknown"  # Only requests that were no turn, such as background tasks, have come so far
    PERSONAL = "personal"  # One account has been seen, from the first message on
    SHARED = "shared"  # A second account has been seen, or the beginning was not. This is final.


class ChatAudiences:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._recording = asyncio.Lock()
        # Each chat's latest user and what they were told, which holds until the directory next changes.
        self._latest: LRUCache[str, tuple[Account, int, Audience]] = LRUCache(MAX_REMEMBERED_CHATS)

    async def meet(self, account: Account, chat_id: str, if_new: Audience = Audience.UNKNOWN) -> Audience:
        """Record that an account uses a chat, and return its audience. `if_new` is what this request alone suggests."""
        chat = _chat(chat_id)
        user, as_of, audience = self._latest.get(chat, (None, None, Audience.UNKNOWN))
        if (user, as_of) == (account, self._directory.changes) and audience != Audience.UNKNOWN:
            return audience
        # The lock keeps an older answer from being remembered after a newer one.
        async with self._recording:
            self._latest.pop(chat, None)
            as_of = self._directory.changes
            audience = await self._directory.note(lambda tx: _meet(tx, account, chat, if_new))
            self._latest[chat] = account, as_of, audience
        return audience


def link_writer(tx: Transaction, account: Account) -> str | None:
    """Tie an account's chats to its person, so that erasing them takes it off the record. Returns their id."""
    binding = tx.get(Binding, **account.columns())
    if binding is None:
        return None
    tx.execute(LINK_WRITER, id=_writer(account), person=binding.principal_id)
    return str(binding.principal_id)


def unlisted_homes(tx: Transaction) -> list[str]:
    return [row["id"] for row in tx.rows(UNLISTED)]


def list_homes(tx: Transaction, chat_ids_by_person: Mapping[str, Iterable[str]]) -> None:
    """Enter the chats that homes held before they were on record. A home does not say which account had them."""
    for person, chat_ids in chat_ids_by_person.items():
        if not tx.get(Principal, id=person):
            continue  # Erased meanwhile
        tx.insert_new(ListedHome, principal_id=person)
        for chat in map(_chat, chat_ids):
            if not tx.row(USED_BY, chat=chat, person=person):
                tx.insert_new(ChatWriter, id=digest(person), principal_id=person)
                _record(tx, digest(person), chat, Audience.PERSONAL)


def _meet(tx: Transaction, account: Account, chat: str, if_new: Audience) -> Audience:
    writer = _writer(account)
    tx.insert_new(ChatWriter, id=writer)
    if principal_id := link_writer(tx, account):
        # A chat that `list_homes` entered passes to the first of its owner's accounts to use it.
        tx.update(ChatUse, {"chat": chat, "writer": digest(principal_id)}, writer=writer)
    own = tx.get(ChatUse, chat=chat, writer=writer)
    if own is None:
        tx.execute(MAKE_ROOM, writer=writer, most=MAX_CHATS_PER_ACCOUNT)
        return _record(tx, writer, chat, if_new)
    if own.audience == Audience.UNKNOWN:
        tx.update(ChatUse, {"id": own.id}, audience=if_new)
        return if_new
    return Audience(own.audience)


def _record(tx: Transaction, writer: str, chat: str, if_alone: Audience) -> Audience:
    """Stores an account's first use of a chat. Each user of a shared chat has a row of their own that says so."""
    audience = Audience.SHARED if tx.update(ChatUse, {"chat": chat}, audience=Audience.SHARED) else if_alone
    tx.insert(ChatUse, chat=chat, writer=writer, audience=audience)
    return audience


def _chat(chat_id: str) -> str:
    return digest("chat", chat_id)[:32]


def _writer(account: Account) -> str:
    return digest(account.channel, STORED_ISSUER, account.subject)[:32]
