"""Finds the attachments of a conversation, however far back a summary has left them."""

from emma.homes.messages import WALK
from emma.homes.statements import visible
from emma.homes.tables.conversations import StoredMessage
from emma.homes.tables.message_vectors import HAS_ATTACHMENTS
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Attachment, stored_message

HOLDERS = f"FROM messages WHERE session_id = :session_id AND {HAS_ATTACHMENTS}"
OLDEST = f"SELECT min(seq) {HOLDERS}"
ON_THE_BRANCH = f"""
    {WALK.format("WHERE path.seq > :oldest")}
    SELECT seq {HOLDERS} AND +seq IN path AND {visible(StoredMessage)} ORDER BY seq DESC
"""
NEWEST_BETWEEN = f"SELECT coalesce(max(seq), :last) {HOLDERS} AND seq BETWEEN :first AND :last"


def on_the_branch(tx: HomeTransaction, session_id: str, last: int, characters: int) -> list[tuple[int, Attachment]]:
    """Returns the attachments that lead up to a message, with their messages' numbers, newest first.

    It stops once it has so many characters.
    """
    db, found = tx.unrestricted, list[tuple[int, Attachment]]()
    ((oldest,),) = db.rows(OLDEST, session_id=session_id)
    for (seq,) in db.rows(ON_THE_BRANCH, session_id=session_id, tip=last, oldest=oldest, **tx.viewer) if oldest else ():
        for row in tx.find(StoredMessage, session_id=session_id, seq=seq) if characters > 0 else ():
            attachments = stored_message(row.role, row.text, row.extra).attachments
            found += [(seq, attachment) for attachment in attachments]
            characters -= sum(len(attachment.text) for attachment in attachments)
    return found


def holder_in(tx: HomeTransaction, session_id: str, first: int, last: int) -> int:
    """Returns the number of an exchange's message that has attachments, or else of its reply."""
    seq: int = tx.unrestricted.rows(NEWEST_BETWEEN, session_id=session_id, first=first, last=last)[0][0]
    return seq
