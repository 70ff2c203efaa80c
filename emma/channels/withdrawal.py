"""Removes a message that its sender took back, and its reply, which may repeat it. Their keys start alike."""

import msgspec
from msgspec.structs import replace

from emma.base.db import Transaction
from emma.channels.message_store import Seen
from emma.channels.messages import PREFIX_LENGTH, Chat, Incoming
from emma.homes.removal import remove_messages
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Claim

STARTS_WITH = "BETWEEN :prefix AND :prefix || 'g'"  # Keys are hexadecimal.

# The reply carries the turn's key, and its parent is the message.
REPLIES = f"SELECT session_id, seq, parent FROM messages WHERE turn_key {STARTS_WITH}"


def with_author(tx: Transaction, withdrawal: Incoming) -> Incoming:
    """Fills in who took a message back, which a service may not say in a group. Only its author can have."""
    assert withdrawal.withdraws
    prefix = withdrawal.chat.key_prefix(withdrawal.withdraws)
    seen = tx.row(f"SELECT note FROM seen WHERE key {STARTS_WITH} AND note IS NOT NULL", prefix=prefix)
    if not seen:
        return withdrawal
    return replace(withdrawal, chat=replace(withdrawal.chat, claim=msgspec.json.decode(seen["note"], type=Claim)))


def drop_from_queues(tx: Transaction, chat: Chat, handle: str) -> None:
    prefix = chat.key_prefix(handle)
    tx.execute(f"DELETE FROM inbox WHERE key {STARTS_WITH}", prefix=prefix)
    tx.execute(f"DELETE FROM outbox WHERE key {STARTS_WITH}", prefix=prefix)
    # A redelivery can bring the message after its withdrawal.
    tx.insert_new(Seen, key=prefix)


def is_withdrawn(tx: Transaction, key: str) -> bool:
    return bool(tx.row("SELECT 1 FROM seen WHERE key = :prefix", prefix=key[:PREFIX_LENGTH]))


def drop_from_conversation(tx: HomeTransaction, chat: Chat, handle: str) -> None:
    for session_id, seq, parent in tx.rows(REPLIES, prefix=chat.key_prefix(handle)):
        remove_messages(tx, session_id, (parent, seq))
