"""Joins the pieces in which a service delivers an album or a long text, so that they are one turn.

They are joined on disk before the turn, so one that is redone after a crash is of the same pieces.
"""

import asyncio
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from emma.base.db import Transaction
from emma.channels.message_store import Cursor, Waiting
from emma.channels.messages import Chat, Incoming, Piece, StoredPhrase, unstored
from emma.text.sentences import together

CHECK_INTERVAL = 0.025


def are_of_one_whole(first: Incoming, other: Incoming) -> bool:
    is_same_series = first.piece and other.piece and first.piece.series == other.piece.series
    return bool(is_same_series) and first.chat.claim == other.chat.claim


async def wait_for_rest(queued: Callable[[], Sequence[Incoming]]) -> None:
    """Waits until the pieces that `queued` gives are all there, or the next is overdue."""
    clock, count, overdue_at = asyncio.get_running_loop().time, 0, 0.0
    while True:
        if len(pieces := queued()) > count:
            count, last = len(pieces), _piece(pieces[-1])
            overdue_at = clock() + (0 if count == last.total else last.next_within)
        if clock() >= overdue_at:
            return
        await asyncio.sleep(CHECK_INTERVAL)


def join_in_inbox(tx: Transaction, pieces: Sequence[Incoming]) -> Incoming | None:
    """Puts the whole in the first piece's row, and deletes the others'. Returns None if the first was taken back."""
    first, *others = pieces
    if not tx.get(Waiting, key=first.key):
        return None
    others = [other for other in others if tx.delete(Waiting, key=other.key)]
    for other in others:
        if other.handle:
            tx.put(Cursor, name=_joined_to(other.chat, other.handle), value=first.handle)
    whole = _joined([first, *others])
    tx.update(Waiting, {"key": first.key}, body=msgspec.json.encode(whole))
    return whole


def withdrawing_whole(tx: Transaction, withdrawal: Incoming) -> Incoming:
    """Returns the withdrawal of the whole, if what is taken back was joined to one."""
    joined = withdrawal.withdraws and tx.get(Cursor, name=_joined_to(withdrawal.chat, withdrawal.withdraws))
    return replace(withdrawal, withdraws=joined.value) if joined else withdrawal


def _joined(pieces: Sequence[Incoming]) -> Incoming:
    ordered = sorted(pieces, key=lambda each: _piece(each).index)
    readable = [each for each in ordered if not each.answer]
    answers = {str(each.answer): unstored(each.answer) for each in ordered if each.answer}
    apologies = StoredPhrase.of(together(*answers.values(), gap="\n\n")) if answers else ""
    if not readable:
        return replace(pieces[0], piece=None, answer=apologies)
    worded = [each for each in ordered if each.text]
    return replace(
        pieces[0],
        chat=(worded or pieces[-1:])[0].chat,  # A reply points at the question, and a newer reply token lasts longer.
        text="".join(each.text + ("" if each is worded[-1] else _piece(each).gap) for each in worded),
        # Each piece of a reply says what it replies to.
        attachments=tuple(dict.fromkeys(item for each in readable for item in each.attachments)),
        files=tuple(dict.fromkeys(file for each in readable for file in each.files)),
        answer=None,
        remark=apologies,
        piece=None,
    )


def _piece(message: Incoming) -> Piece:
    assert message.piece
    return message.piece


def _joined_to(chat: Chat, handle: str) -> str:
    return f"piece {chat.key_prefix(handle)}"
