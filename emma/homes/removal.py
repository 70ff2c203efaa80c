"""Deletes messages and sessions within the caller's clearance, with the summaries and offers made from them."""

from collections.abc import Collection, Sequence

from emma.homes.derived import as_json
from emma.homes.kept_out import IMPORTED, keep_out, leave_chats
from emma.homes.statements import visible
from emma.homes.tables.conversations import Session, StoredMessage, StoredRun, Summary, Title
from emma.homes.transaction import HomeTransaction

OF_SESSION = "session_id = :session_id"
NUMBERED = "seq IN (SELECT value FROM json_each(:seqs))"
NO_SURFACE = "none"
DELETE_MESSAGES = (
    f"DELETE FROM messages WHERE {OF_SESSION} AND {NUMBERED} AND {visible(StoredMessage)} RETURNING seq, parent"
)
CHILDREN = f"""
    SELECT seq, parent FROM messages
    WHERE {OF_SESSION} AND seq > :first AND parent IN (SELECT value FROM json_each(:seqs))
"""
DELETE_OFFERS = """
    DELETE FROM proposals WHERE is_offer AND EXISTS (
        SELECT 1 FROM json_each(sources, '$.sessions')
        WHERE key = :session_id AND value IN (SELECT value FROM json_each(:seqs))
    )
"""
LEAST_LEFT = f"""
    SELECT min(label) FROM (
        SELECT label FROM messages WHERE {OF_SESSION} UNION ALL SELECT label FROM titles WHERE {OF_SESSION}
    )
"""


def remove_messages(tx: HomeTransaction, session_id: str, seqs: Collection[int]) -> dict[int, int]:
    """Deletes messages. What followed one carries on from what came before it, which is returned for each."""
    db, earlier = tx.unrestricted, dict[int, int]()
    for seq, parent in sorted(
        map(tuple, db.rows(DELETE_MESSAGES, session_id=session_id, seqs=as_json(seqs), **tx.viewer))
    ):
        earlier[seq] = earlier.get(parent, parent)
    if not earlier:
        return earlier
    children = db.rows(CHILDREN, session_id=session_id, first=min(earlier), seqs=as_json(earlier))
    db.connection.executemany(
        "UPDATE messages SET parent = ? WHERE session_id = ? AND seq = ?",
        [(earlier[parent], session_id, seq) for seq, parent in children],
    )
    db.execute(
        f"DELETE FROM unread_messages WHERE {OF_SESSION} AND {NUMBERED}", session_id=session_id, seqs=as_json(earlier)
    )
    db.execute(DELETE_OFFERS, session_id=session_id, seqs=as_json(earlier))
    # They are made again, from what is left, when they are needed.
    db.execute(f"DELETE FROM summaries WHERE {OF_SESSION} AND seq >= :first", session_id=session_id, first=min(earlier))
    if db.rows(LEAST_LEFT, session_id=session_id)[0][0] is None:
        tx.delete(Session, id=session_id)
    return earlier


def remove_sessions(tx: HomeTransaction, session_ids: Sequence[str]) -> None:
    """Deletes what the caller can see of some sessions. What is left stays, for the surfaces that can see that."""
    db = tx.unrestricted
    for session_id in session_ids:
        if tx.has(StoredMessage, session_id=session_id, surface=IMPORTED):
            keep_out(tx, session_id)
        leave_chats(tx, session_id=session_id)
        for table in (Title, Summary, StoredRun):
            tx.delete(table, session_id=session_id)
        seqs = tx.rows(f"SELECT seq FROM messages WHERE {OF_SESSION}", session_id=session_id)
        remove_messages(tx, session_id, [seq for (seq,) in seqs])
        ((least,),) = db.rows(LEAST_LEFT, session_id=session_id)
        if least is None:
            tx.delete(Session, id=session_id)
        else:
            hide = "UPDATE sessions SET label = max(label, :least), surface = :none, instructions = NULL WHERE id = :id"
            db.execute(hide, id=session_id, least=least, none=NO_SURFACE)
