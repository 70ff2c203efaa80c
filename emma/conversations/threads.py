"""Finding the conversation that a turn continues, and adding to it.

Every name here is the caller's own string, and is looked up only inside the store that they were given.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec

from emma.homes.clearance import HomeTransaction
from emma.homes.tables.conversations import Chat, Session, StoredMessage, Summary
from emma.ids import new_id
from emma.levels import Level
from emma.upstream.messages import Message, Role, Usage

ROOT = 0

# Redacts the names of what lies above the caller's clearance. None when there is nothing of the kind.
Screen = Callable[[str], str] | None


@dataclass(frozen=True, slots=True)
class Place:
    """Where a turn belongs. With neither a session nor a chat, it starts a session of its own."""

    session_id: str | None = None  # An unknown one starts a session under that id
    chat: str | None = None  # A channel's name for a chat, which stays in one session until `/new`
    after: int | None = None  # Branch from this message, rather than follow the newest

    @property
    def is_named(self) -> bool:
        return bool(self.session_id or self.chat)


@dataclass(frozen=True, slots=True)
class Stored:
    """Where a turn's messages went."""

    session_id: str
    first_seq: int
    seq: int


@dataclass(slots=True)
class Thread:
    """One path through a session: its latest summary and the messages since."""

    session_id: str
    instructions: str = ""
    summary: str = ""
    messages: list[Message] = field(default_factory=list)
    seqs: list[int] = field(default_factory=list)  # Of the messages, when they came from the store
    label: Level = Level.OPEN


TIP = "SELECT coalesce(max(seq), 0) FROM main.messages WHERE session_id = :session_id"

# One row of JSON, because fetching row by row costs more than the query. The walk passes through messages that the
# caller may not see, and leaves them out.
PATH = """
    WITH RECURSIVE path(seq) AS (
        VALUES (:tip)
        UNION ALL
        SELECT m.parent FROM path JOIN main.messages AS m ON m.session_id = :session_id AND m.seq = path.seq
        WHERE NOT EXISTS (SELECT 1 FROM summaries WHERE session_id = :session_id AND seq = path.seq)
    )
    SELECT min(path.seq), json_group_array(json_array(m.seq, m.role, m.text, m.extra, m.label, m.surface))
        FILTER (WHERE m.seq IS NOT NULL)
    FROM path LEFT JOIN messages AS m ON m.session_id = :session_id AND m.seq = path.seq
"""

REPLY_WITH_TEXT = """
    SELECT seq, label FROM messages
    WHERE session_id = :session_id AND role = 'assistant' AND trim(text, char(9, 10, 13, 32)) = :text
    ORDER BY seq DESC LIMIT 1
"""

TOUCH_SESSION = """
    INSERT INTO main.sessions (id, source, label, surface, started_at, last_active)
    VALUES (:id, :source, :label, :own_surface, :now, :now)
    ON CONFLICT DO UPDATE SET last_active = :now
"""


def session_at(tx: HomeTransaction, place: Place) -> str | None:
    chat = tx.get(Chat, name=place.chat) if place.chat and not place.session_id else None
    return chat["session_id"] if chat else place.session_id


def find_reply(tx: HomeTransaction, session_id: str, text: str) -> tuple[int, Level] | None:
    """Where a client's own copy of a conversation meets the stored one."""
    reply = tx.row(REPLY_WITH_TEXT, session_id=session_id, text=text.strip("\t\n\r "))
    return (reply["seq"], Level(reply["label"])) if reply else None


def load(tx: HomeTransaction, session_id: str, after: int | None, screen: Screen) -> Thread:
    session = tx.get(Session, id=session_id)
    thread = Thread(session_id, session["instructions"] or "" if session else "")
    start, path = tx.rows(PATH, session_id=session_id, tip=tip(tx, session_id) if after is None else after)[0]
    labels = [Level.OPEN]
    if start and (summary := tx.get(Summary, session_id=session_id, seq=start)):
        thread.summary = screen(summary["text"]) if screen else summary["text"]
        labels.append(summary["label"])
    for seq, role, text, extra, label, surface in sorted(msgspec.json.decode(path)):
        if seq > start:
            message = stored_message(role, text, extra)
            thread.messages.append(message.rewritten(screened(tx, screen, surface)) if screen else message)
            thread.seqs.append(seq)
            labels.append(label)
    thread.label = Level(max(labels))
    return thread


def append(
    tx: HomeTransaction,
    place: Place,
    new_session_id: str,
    messages: Sequence[tuple[Message, Level]],
    *,
    author: str,
    source: str,
    turn_key: str | None,
    usage: Usage,
) -> Stored:
    now, known = time.time(), session_at(tx, place)
    session_id = known or new_session_id
    if place.chat and not known:
        tx.insert(Chat, name=place.chat, session_id=session_id)
    tx.execute(TOUCH_SESSION, id=session_id, source=source, label=int(messages[0][1]), now=now)
    first = (tip(tx, session_id) if known else ROOT) + 1
    last, parent = first + len(messages) - 1, first - 1 if place.after is None else place.after
    for seq, (message, label) in enumerate(messages, first):
        tx.insert(
            StoredMessage,
            session_id=session_id,
            seq=seq,
            parent=parent if seq == first else seq - 1,
            role=message.role,
            text=message.text,
            extra=_extra(message),
            author=author,
            turn_key=turn_key if seq == last else None,
            prompt_tokens=usage.prompt_tokens if seq == last else 0,
            completion_tokens=usage.completion_tokens if seq == last else 0,
            label=int(label),
            surface=tx.surface,
            created_at=now,
        )
    return Stored(session_id, first, last)


def screened(tx: HomeTransaction, screen: Screen, said_on: str) -> Callable[[str], str]:
    """A conversation sees what was said in it on its own surface as it was. All else passes the screen."""
    return screen if screen and said_on != tx.surface else str


def stored_message(role: Role, text: str, extra: str | None) -> Message:
    if extra is None:
        return Message(role, text)
    return msgspec.structs.replace(msgspec.json.decode(extra, type=Message), text=text)


def new_session_id() -> str:
    # The time comes first so that new sessions land together at the end of the index.
    return f"s_{int(time.time())}_{new_id(12)}"


def tip(tx: HomeTransaction, session_id: str) -> int:
    tip: int = tx.rows(TIP, session_id=session_id)[0][0]
    return tip


def _extra(message: Message) -> str | None:
    if not (message.images or message.calls or message.call_id or message.attachments):
        return None
    return msgspec.json.encode(msgspec.structs.replace(message, text="")).decode()
