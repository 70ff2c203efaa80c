"""Puts conversations from elsewhere into a home. Nobody labelled them, so they count as private or higher."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypedDict

import msgspec

from emma.base.ids import digest
from emma.base.levels import Level
from emma.base.responsiveness import paced
from emma.features.conversations.sessions import MAX_TITLE_LENGTH
from emma.homes.derived import decode_record
from emma.homes.kept_out import IMPORTED, is_kept_out
from emma.homes.messages import ROOT, as_reply, tip
from emma.homes.tables.conversations import CurrentSession, Session, StoredMessage, Title
from emma.homes.transaction import HomeTransaction
from emma.operator.archive.chats.conversation import ImportedConversation, ImportedMessage

KNOWN = "SELECT turn_key, seq FROM messages WHERE session_id = :session_id"


class ImportCounts(TypedDict):
    conversations: int  # With something new
    messages: int
    already_here: int  # Conversations. Deleted ones count too, so that the operator does not learn of them.


def add_conversations(
    tx: HomeTransaction, source: str, conversations: Sequence[ImportedConversation], owner: str, dry_run: bool
) -> ImportCounts:
    """Adds the messages that an earlier import has not, except to conversations that the person has deleted."""
    counts, titles = ImportCounts(conversations=0, messages=0, already_here=0), _Titles(tx)
    for conversation in paced(conversations):
        session_id = _session_id(source, conversation.id)
        seqs: dict[str, int] = dict(map(tuple, tx.rows(KNOWN, session_id=session_id)))
        new = [message for message in conversation.messages if turn_key(session_id, message.id) not in seqs]
        # One that was held with Emma is here with its true labels, and without what has been forgotten since.
        chat = f"{source}:{conversation.id}"
        if not new or tx.has(CurrentSession, name=chat) or is_kept_out(tx, session_id, chat):
            counts["already_here"] += 1
            continue
        counts["conversations"] += 1
        counts["messages"] += len(new)
        if dry_run:
            continue
        if _open_session(tx, session_id, source, new):
            titles.give(session_id, conversation.title)
        for seq, message in enumerate(paced(new), tip(tx, session_id) + 1):
            seqs[turn_key(session_id, message.id)] = seq
            parent = ROOT if message.parent is None else seqs[turn_key(session_id, message.parent)]
            add_message(tx, session_id, message, seq, parent, owner, exposed=conversation.exposed)
    return counts


def add_message(
    tx: HomeTransaction, session_id: str, message: ImportedMessage, seq: int, parent: int, owner: str, *, exposed: bool
) -> None:
    reply = as_reply(message.text, parent) if message.role == "assistant" else {}
    if reply and exposed:
        record = msgspec.structs.replace(decode_record(reply["sources"]), exposed=True)
        reply["sources"] = msgspec.json.encode(record).decode()
    tx.insert(
        StoredMessage,
        **_labelled(tx, message.text),
        **reply,
        session_id=session_id,
        seq=seq,
        parent=parent,
        role=message.role,
        text=message.text,
        author=owner,
        turn_key=turn_key(session_id, message.id),
        prompt_tokens=0,
        completion_tokens=0,
        created_at=message.at or time.time(),
    )


def _open_session(tx: HomeTransaction, session_id: str, source: str, new: list[ImportedMessage]) -> bool:
    """Returns whether the session is new."""
    times = [message.at or time.time() for message in new]
    if session := tx.get(Session, id=session_id):
        tx.update(Session, {"id": session_id}, last_active=max(session.last_active, *times))
        return False
    tx.insert(Session, id=session_id, source=source, started_at=min(times), last_active=max(times), **_labelled(tx, ""))
    return True


class _Titles:
    """Gives titles that no other session of the person's has, with a number where an export repeats one."""

    def __init__(self, tx: HomeTransaction) -> None:
        self._tx = tx
        self._taken = {row.title for row in tx.find(Title)}
        self._numbers = Counter[str]()

    def give(self, session_id: str, wanted: str) -> None:
        if not (title := (wanted := " ".join(wanted.split()))[:MAX_TITLE_LENGTH]):
            return
        while title in self._taken:
            self._numbers[wanted] += 1
            title = f"{wanted[: MAX_TITLE_LENGTH - 8]} #{self._numbers[wanted] + 1}"
        self._taken.add(title)
        self._tx.insert(Title, session_id=session_id, title=title, **_labelled(self._tx, wanted))


def _labelled(tx: HomeTransaction, text: str) -> dict[str, Any]:
    return {"label": max(Level.PRIVATE, tx.scope.label_of(text)), "surface": IMPORTED}


def _session_id(source: str, id: str) -> str:
    """Keeps an export's id only where it is fit for a URL."""
    return f"{source}_{id if re.fullmatch('[A-Za-z0-9-]{1,64}', id) else digest(id)[:32]}"


def turn_key(session_id: str, message_id: str) -> str:
    return f"{session_id}:{message_id}"
