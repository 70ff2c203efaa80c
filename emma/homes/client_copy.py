"""Tells which messages of a client's own copy of a conversation the home knows, for a turn with a lower model."""

from collections.abc import Sequence

from emma.homes import messages
from emma.homes.derived import as_json
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Message

SAID_BESIDE_REPLIES = f"""
    SELECT text, max({messages.IS_OWN_WORDS}) FROM messages
    WHERE role = 'user' AND {messages.VISIBLE} AND session_id IN (
        SELECT session_id FROM messages WHERE digest IN (SELECT value FROM json_each(:digests))
    )
    GROUP BY text
"""


def known_positions(tx: HomeTransaction, sent: Sequence[Message]) -> tuple[set[int], list[Message]]:
    """Returns the positions that the home answers for, and the copy with hidden names redacted.

    Those are the stored replies, which `messages.recognize` gives as they may be shown, and the person's stored words
    that are within the clearance.
    """
    replies = messages.recognize(tx, sent)
    digests = as_json(messages.reply_digest(sent[position]) for position in replies)
    is_own = dict(map(tuple, tx.unrestricted.rows(SAID_BESIDE_REPLIES, digests=digests, **tx.viewer)))
    known, redacted = set(replies), list(sent)
    for position, message in enumerate(sent):
        is_stored = message.role == "user" and message.text in is_own and not (message.images or message.attachments)
        if is_stored:
            known.add(position)
        if tx.redactor and position not in replies and not (is_stored and is_own[message.text]):
            redacted[position] = message.rewritten(tx.redactor)
    return known, redacted
