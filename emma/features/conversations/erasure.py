"""Erases a member from a group's history: what they said, Emma's answers to it, and where she repeated it to others."""

import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from emma.base.responsiveness import paced
from emma.base.worker import Worker
from emma.homes.home import Store
from emma.homes.removal import remove_messages
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.text.search.restatements import Restatements, content_terms

SPEAKERS_TAG = re.compile(r"^\[\w+\] ")
IN_SESSION = "session_id = :session_id AND seq > :after ORDER BY seq LIMIT 50"  # Short pages, so that reading is paced
STILL_IN_A_PROMPT = 200  # Of the member's messages, for the few replies that arrive while the rest are compared


class GroupMessage(NamedTuple):
    seq: int
    is_theirs: bool
    is_reply: bool
    text: str


async def erase_member(group: Store, worker: Worker, principal_id: str) -> None:
    query = "SELECT DISTINCT session_id FROM messages WHERE author = :id"
    for (session_id,) in await group.read(lambda tx: tx.rows(query, id=principal_id)):
        await _erase_from_session(group, worker, principal_id, session_id)


def without_their_words(lines: Sequence[GroupMessage]) -> dict[int, str]:
    """Returns the new text of each reply to someone else that clearly restates what the member had said before it."""
    others_words = frozenset().union(
        *(content_terms(line.text) for line in lines if not (line.is_theirs or line.is_reply))
    )
    restatements, question, edits = Restatements[int]({}, recorded=False), "", {}
    for seq, is_theirs, is_reply, text in lines:
        if not is_reply:
            question = SPEAKERS_TAG.sub("", text)
            if is_theirs:
                restatements.add(seq, question, commonplace=others_words)
        elif not is_theirs and (edited := restatements.removed_from(text, question)) != text:
            edits[seq] = edited
    return edits


async def _erase_from_session(group: Store, worker: Worker, principal_id: str, session_id: str) -> None:
    def lines_after(tx: HomeTransaction, seq: int) -> list[GroupMessage]:
        lines: list[GroupMessage] = []
        for _ in paced(count()):
            rows = tx.select(StoredMessage, IN_SESSION, session_id=session_id, after=lines[-1].seq if lines else seq)
            if not rows:
                break
            lines += [
                GroupMessage(row.seq, row.author == principal_id, row.role == "assistant", row.text) for row in rows
            ]
        return lines

    lines = await group.read(lambda tx: lines_after(tx, 0))
    edits = await worker.run(without_their_words, lines, owner=principal_id, background=True)

    def erase(tx: HomeTransaction) -> None:
        late = lines_after(tx, lines[-1].seq if lines else 0)
        theirs = [line for line in lines if line.is_theirs]
        for seq, text in paced(
            (edits | without_their_words([*theirs[-STILL_IN_A_PROMPT:], *late] if late else [])).items()
        ):
            tx.update(StoredMessage, {"session_id": session_id, "seq": seq}, text=text)
        remove_messages(tx, session_id, [line.seq for line in (*theirs, *late) if line.is_theirs])

    await group.write(erase, scrub=True)
