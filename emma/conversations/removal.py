"""Taking messages out of a session, with whatever was derived from them."""

import re
from collections.abc import Iterable
from itertools import groupby

from emma.conversations.threads import ROOT
from emma.homes.clearance import HomeTransaction
from emma.homes.derived import remove_echoes

SPEAKERS_TAG = re.compile(r"^\[\w+\] ")
OF_SESSION = "session_id = :session_id"


def remove_messages(tx: HomeTransaction, session_id: str, seqs: Iterable[int]) -> dict[int, int]:
    """What followed them carries on from what came before. Returns that earlier message for each removed one."""
    doomed, earlier = set(seqs), dict[int, int]()
    later = f"SELECT seq, parent FROM main.messages WHERE {OF_SESSION} AND seq >= :first ORDER BY seq"
    for seq, parent in tx.rows(later, session_id=session_id, first=min(doomed, default=ROOT)) if doomed else ():
        at = {"session_id": session_id, "seq": seq}
        if seq in doomed:
            earlier[seq] = earlier.get(parent, parent)
            tx.execute(f"DELETE FROM main.messages WHERE {OF_SESSION} AND seq = :seq", **at)
        elif parent in earlier:
            tx.execute(
                f"UPDATE main.messages SET parent = :to WHERE {OF_SESSION} AND seq = :seq", to=earlier[parent], **at
            )
    if earlier:
        tx.execute(
            f"DELETE FROM main.summaries WHERE {OF_SESSION} AND seq >= :first",
            session_id=session_id,
            first=min(earlier),
        )
        tx.execute(
            f"""DELETE FROM main.sessions WHERE id = :session_id
            AND NOT EXISTS (SELECT 1 FROM main.messages WHERE {OF_SESSION})
            AND NOT EXISTS (SELECT 1 FROM main.titles WHERE {OF_SESSION})""",
            session_id=session_id,
        )
    return earlier


def remove_authors_messages(tx: HomeTransaction, principal_id: str) -> None:
    """In a group's store: what a person said there, Emma's answers to it, and where she repeated it to others."""
    rows = tx.rows("SELECT * FROM main.messages WHERE author = :id ORDER BY session_id", id=principal_id)
    for session_id, theirs in groupby(rows, lambda row: row["session_id"]):
        remove_messages(tx, session_id, (row["seq"] for row in theirs))
    if said := [SPEAKERS_TAG.sub("", row["text"]) for row in rows if row["role"] == "user"]:
        remove_echoes(tx, said, min(row["created_at"] for row in rows))
