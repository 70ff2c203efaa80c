"""Finds the messages on one path through a session's tree, by their numbers."""

from emma.homes.derived import as_json
from emma.homes.messages import BRANCH, tip
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction


def path_through(tx: HomeTransaction, session_id: str, seq: int = 0) -> list[int]:
    """Returns the visible messages that lead up to the newest. If a retry has left `seq` behind, they end there."""

    def leading_to(last: int) -> list[int]:
        rows = tx.unrestricted.rows(BRANCH, session_id=session_id, tip=last, limit=-1, offset=0, **tx.viewer)
        return [row[0] for row in rows]

    newest = leading_to(tip(tx, session_id))
    is_aside = seq not in newest and tx.get(StoredMessage, session_id=session_id, seq=seq)
    return leading_to(seq) if is_aside else newest


def messages_at(tx: HomeTransaction, session_id: str, seqs: list[int]) -> list[StoredMessage]:
    where = "session_id = :session_id AND seq IN (SELECT value FROM json_each(:seqs)) ORDER BY seq"
    return tx.select(StoredMessage, where, session_id=session_id, seqs=as_json(seqs))
