"""Reads and extends a session's tree of messages, which runs through rows that the caller may not see."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from emma.base.levels import Level
from emma.homes import derived
from emma.homes.derived import as_json
from emma.homes.statements import FROM_HERE, LOWER, visible
from emma.homes.tables.conversations import StoredMessage, Summary
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Message, Usage, stored_extra, stored_message

ROOT = 0
# Takes the place of a reply that was given here and has been raised since, or the model would answer afresh.
WITHHELD = Message("assistant", "[withheld]")

VISIBLE = visible(StoredMessage)
VISIBLE_OR_FROM_HERE = f"(label <= :clearance OR {FROM_HERE})"
# A reply that only the model is not cleared for is still recognised, in order to be withheld.
WITHIN_REACH = f"(label <= :own_clearance OR rtrim(surface, '{LOWER}') = rtrim(:own_surface, '{LOWER}'))"
IS_OWN_WORDS = f"{FROM_HERE} AND sources IS NULL"
EXPOSED = """coalesce(instr(sources, '"exposed":true'), 0) > 0"""
TIP = "SELECT coalesce(max(seq), 0) FROM messages WHERE session_id = :session_id"
WALK = """
    WITH RECURSIVE path(seq) AS (
        VALUES (:tip)
        UNION ALL
        SELECT m.parent FROM path JOIN messages AS m ON m.session_id = :session_id AND m.seq = path.seq {}
    )
"""
AT_A_SUMMARY = f"SELECT 1 FROM summaries WHERE session_id = :session_id AND seq = path.seq AND {VISIBLE_OR_FROM_HERE}"
# One row of JSON, because fetching row by row costs more than the query.
SINCE_SUMMARY = f"""
    {WALK.format(f"WHERE NOT EXISTS ({AT_A_SUMMARY})")}
    SELECT min(path.seq), json_group_array(
        json_array(m.seq, role, text, extra, label, {IS_OWN_WORDS}, quotes, created_at, {VISIBLE}, {EXPOSED})
    ) FILTER (WHERE m.seq IS NOT NULL)
    FROM path LEFT JOIN messages AS m ON m.session_id = :session_id AND m.seq = path.seq AND {VISIBLE_OR_FROM_HERE}
"""
BRANCH = f"""
    {WALK.format("")}
    SELECT seq FROM messages WHERE session_id = :session_id AND seq IN path AND {VISIBLE}
    ORDER BY seq LIMIT :limit OFFSET :offset
"""
REPLIES = f"""
    SELECT wanted.key, session_id, seq, text, extra, label, quotes, created_at, {VISIBLE}, {EXPOSED}
    FROM json_each(:digests) AS wanted CROSS JOIN messages ON messages.rowid = (
        SELECT rowid FROM messages INDEXED BY messages_by_digest
        WHERE digest = wanted.value AND coalesce(session_id = :session_id, TRUE) AND {WITHIN_REACH}
        ORDER BY rowid DESC LIMIT 1
    )
"""
TOTALS = f"""
    SELECT session_id, min(seq), count(*), sum(role = 'assistant'),
        coalesce(sum(json_array_length(extra, '$.calls')), 0), sum(prompt_tokens), sum(completion_tokens)
    FROM messages WHERE session_id IN (SELECT value FROM json_each(:ids)) AND {VISIBLE} GROUP BY session_id
"""
TOUCH_SESSION = """
    INSERT INTO sessions (id, source, label, surface, started_at, last_active)
    VALUES (:id, :source, :label, :surface, :now, :now)
    ON CONFLICT DO UPDATE SET last_active = :now
"""


@dataclass(slots=True)
class History:
    """One path through a session: its latest summary and the messages since."""

    summary: str = ""
    messages: list[Message] = field(default_factory=list)
    seqs: list[int] = field(default_factory=list)  # Of the messages, when they came from the store


class KnownReply(NamedTuple):
    seq: int
    message: Message  # As it may be shown now


def tip(tx: HomeTransaction, session_id: str) -> int:
    """Returns the number of a session's newest message."""
    number: int = tx.unrestricted.rows(TIP, session_id=session_id)[0][0]
    return number


def history(tx: HomeTransaction, session_id: str, last: int | None) -> History:
    """Returns what leads up to a message, by default the newest."""
    last = tip(tx, session_id) if last is None else last
    ((start, path),) = tx.unrestricted.rows(SINCE_SUMMARY, session_id=session_id, tip=last, **tx.viewer)
    summary = tx.get(Summary, session_id=session_id, seq=start) if start else None
    found, redactor, labels, quoted = History(summary.text if summary else ""), tx.redactor, [0], []
    for row in sorted(msgspec.json.decode(path)):
        seq, role, text, extra, label, own_words, quotes, created_at, is_visible, exposed = row
        if seq <= start or (role == "tool" and found.messages[-1:] == [WITHHELD]):
            continue
        message = stored_message(role, text, extra) if is_visible else WITHHELD
        found.messages.append(message.rewritten(redactor) if redactor and not own_words else message)
        found.seqs.append(seq)
        tx.sources.exposed |= bool(exposed or message.attachments)
        if is_visible:
            tx.sources.add_message(session_id, seq, text, created_at)
            labels.append(label)
            quoted.append(quotes)
    tx.sources.raise_to(Level(max(labels)))
    derived.inherit_quotes(tx.unrestricted, tx.sources, tx.clearance, quoted)
    return found


def branch(tx: HomeTransaction, session_id: str, limit: int, offset: int) -> list[StoredMessage]:
    """Returns a page of the messages that lead up to the newest, oldest first."""
    page = {"session_id": session_id, "tip": tip(tx, session_id), "limit": limit, "offset": offset}
    seqs = as_json(seq for (seq,) in tx.unrestricted.rows(BRANCH, **page, **tx.viewer))
    where = "session_id = :session_id AND seq IN (SELECT value FROM json_each(:seqs)) ORDER BY seq"
    return tx.select(StoredMessage, where, session_id=session_id, seqs=seqs)


def recognize(tx: HomeTransaction, sent: Sequence[Message], session_id: str | None = None) -> dict[int, KnownReply]:
    """Finds Emma's own replies among messages that a client sent back, and returns them by position.

    They count as read, so the next reply takes their labels and sources. Each comes as it now stands, without what
    has been forgotten or raised since the client got it.
    """
    positions = [position for position, message in enumerate(sent) if message.role == "assistant"]
    if not positions:
        return {}
    digests = as_json(reply_digest(sent[position]) for position in positions)
    known, quoted = {}, []
    for row in tx.unrestricted.rows(REPLIES, digests=digests, session_id=session_id, **tx.viewer):
        index, found_in, seq, text, extra, label, quotes, created_at, is_visible, exposed = row
        tx.sources.exposed |= bool(exposed)
        message = sent[positions[index]]
        if is_visible:
            tx.sources.add_message(found_in, seq, text, created_at)
            tx.sources.raise_to(Level(label))
            quoted.append(quotes)
            message = msgspec.structs.replace(message, text=text, uses=stored_message("assistant", text, extra).uses)
        else:
            message = message.rewritten(lambda _: "{}") if message.calls else message
            message = msgspec.structs.replace(message, text=WITHHELD.text)
        known[positions[index]] = KnownReply(seq, message.rewritten(tx.redactor) if tx.redactor else message)
    derived.inherit_quotes(tx.unrestricted, tx.sources, tx.clearance, quoted)
    return known


def append(
    tx: HomeTransaction,
    session_id: str,
    after: int | None,
    messages: Sequence[Message],
    *,
    author: str,
    source: str,
    turn_key: str | None,
    usage: Usage,
) -> range:
    """Adds an exchange after a message, by default the newest, and returns its numbers. It starts the session too."""
    now, first = time.time(), tip(tx, session_id) + 1
    seqs, question = range(first, first + len(messages)), ""
    for seq, message in zip(seqs, messages, strict=True):
        parent = after if seq == first and after is not None else seq - 1
        row = {"session_id": session_id, "role": message.role, "text": message.text, "extra": stored_extra(message)}
        if message.role == "assistant":
            asked = _text_of(tx, session_id, parent) if seq == first else question
            stamped = tx.stamped(StoredMessage, row, question=asked) | {"digest": reply_digest(message)}
        else:
            label = max(tx.scope.default_label, tx.scope.label_of_message(message))
            stamped = row | {"label": label, "surface": tx.surface}
        if seq == first:
            session = {"id": session_id, "source": source, "label": stamped["label"], "surface": tx.surface}
            tx.unrestricted.execute(TOUCH_SESSION, **session, now=now)
        spent = usage if seq == seqs[-1] else Usage()
        tx.unrestricted.insert(
            StoredMessage,
            **stamped,
            seq=seq,
            parent=parent,
            author=author,
            turn_key=turn_key if seq == seqs[-1] else None,
            prompt_tokens=spent.prompt_tokens,
            completion_tokens=spent.completion_tokens,
            created_at=now,
        )
        question = message.text
    return seqs


def copy_session(tx: HomeTransaction, session_id: str, copy_id: str) -> None:
    """Copies a session's messages and summaries. Each keeps its label, so no surface sees more than it did."""
    replaced = {"session_id": ":copy", "turn_key": "NULL"}
    for table in (StoredMessage, Summary):
        name, columns = table.__tablename__, ", ".join(table.model_fields)
        values = ", ".join(replaced.get(column, column) for column in table.model_fields)
        copy = f"INSERT INTO {name} ({columns}) SELECT {values} FROM {name} WHERE session_id = :source ORDER BY rowid"
        tx.unrestricted.execute(copy, copy=copy_id, source=session_id)


def totals(tx: HomeTransaction, session_ids: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Returns each session's first visible message, then its counts: messages, replies, calls, tokens in and out."""
    return {row[0]: row[1:] for row in tx.unrestricted.rows(TOTALS, ids=as_json(session_ids), **tx.viewer)}


def is_answered(tx: HomeTransaction, turn_key: str) -> bool:
    """Whether a turn's reply was stored, even if it has been raised above the clearance since."""
    return bool(tx.unrestricted.row("SELECT 1 FROM messages WHERE turn_key = :key", key=turn_key))


def as_reply(text: str, parent: int) -> dict[str, Any]:
    """Returns the columns that mark an imported message as a model's, made from those before it."""
    record = derived.Record(sessions={derived.OWN_SESSION: parent})
    return {"digest": reply_digest(Message("assistant", text)), "sources": msgspec.json.encode(record).decode()}


def reply_digest(reply: Message) -> int:
    words = reply.text.strip() or " ".join(call.id for call in reply.calls)
    return int.from_bytes(hashlib.blake2b(words.encode(), digest_size=6).digest())


def _text_of(tx: HomeTransaction, session_id: str, seq: int) -> str:
    return tx.sources.messages.get(session_id, {}).get(seq, "")
