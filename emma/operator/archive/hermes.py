"""Reading a Hermes Agent home, where everyone's conversations and memories lie mixed."""

import shutil
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from ahocorasick_rs import AhoCorasick, Implementation
from msgspec import Meta, Struct

from emma.base.errors import Invalid
from emma.identity.accounts import Account
from emma.operator.archive.chats.conversation import LATEST_SECONDS, ImportedMessage, seconds, storable

MEMORY_FILES = ("USER.md", "MEMORY.md")
PARTS = "\0json:"
SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")
SHORTEST_TELLING_ENTRY = 8


class _SessionRow(Struct):
    """A column with a default is one that some versions of Hermes Agent lack."""

    id: str
    source: str
    user_id: str | int | None = None
    chat_type: str | None = None
    session_key: str | None = None
    title: str | None = None
    parent_session_id: str | None = None
    started_at: float | None = None


class _MessageRow(Struct):
    id: int | str
    session_id: str | None
    role: str
    content: str | None = None
    timestamp: Annotated[float, Meta(ge=0, lt=1000 * LATEST_SECONDS)] | None = None
    active: int | None = 1
    compacted: int | None = 0


@dataclass(frozen=True)
class HermesSession:
    id: str
    source: str
    sender: Account | None  # None where it has no owner, or several
    title: str | None
    messages: list[ImportedMessage]
    left_out: int


def read_memories(folder: Path) -> dict[str, list[str]]:
    files = {name: folder / "memories" / name for name in MEMORY_FILES}
    try:
        texts = {name: path.read_text(encoding="utf-8-sig") for name, path in files.items() if path.exists()}
    except UnicodeDecodeError:
        raise Invalid(f"A file in {folder / 'memories'} is not UTF-8 text.") from None
    return {name: [entry.strip() for entry in text.split("\n§\n") if entry.strip()] for name, text in texts.items()}


def read_sessions(folder: Path, *, with_tool_answers: bool) -> list[HermesSession]:
    sessions, messages = _read_database(folder)
    telling = {each for file in read_memories(folder).values() for each in file if len(each) >= SHORTEST_TELLING_ENTRY}
    entries = AhoCorasick(list(telling), implementation=Implementation.ContiguousNFA)
    by_session = defaultdict(list)
    for message in messages:
        by_session[message.session_id].append(message)
    found, after_tools = [], _continuing(sessions, {each.session_id for each in messages if each.role == "tool"})
    for session in sorted(sessions, key=lambda session: session.started_at or 0):
        # Once a tool has answered, any later reply may quote it, here or in a session that continues this one.
        kept, left_out, is_tainted = [], 0, session.id in after_tools
        for message in by_session.pop(session.id, ()):
            role, text = message.role, _text(message.content)
            is_tainted |= role == "tool"
            if role not in ("user", "assistant", "tool") or not text or not (message.active or message.compacted):
                continue
            may_quote_others = role == "assistant" and (is_tainted or entries.find_matches_as_indexes(text))
            if role == "tool" or text.startswith(SUMMARY_OPENINGS) or (may_quote_others and not with_tool_answers):
                left_out += 1
            else:
                speaker: Literal["user", "assistant"] = "user" if role == "user" else "assistant"
                kept.append(ImportedMessage(str(message.id), None, speaker, storable(text), seconds(message.timestamp)))
        title = session.title and storable(session.title)
        found.append(HermesSession(session.id, session.source, _sender(session), title, kept, left_out))
    return found


def _continuing(sessions: list[_SessionRow], ids: set[str | None]) -> set[str]:
    """Returns the sessions that descend from any of these, whatever their clocks said."""
    children = defaultdict(list)
    for session in sessions:
        children[session.parent_session_id].append(session.id)
    found, waiting = set[str](), list(filter(None, ids))
    while waiting:
        found.update(more := children.pop(waiting.pop(), []))
        waiting += more
    return found


def _read_database(folder: Path) -> tuple[list[_SessionRow], list[_MessageRow]]:
    """Reads a copy of the database: even a read-only connection would leave files beside the source."""
    if not (folder / "state.db").is_file():
        raise Invalid(f"{folder} has no state.db, so it is not a Hermes home.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("state.db", "state.db-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / name, Path(scratch) / name)
        with closing(sqlite3.connect(Path(scratch) / "state.db")) as hermes:
            hermes.row_factory = sqlite3.Row
            try:
                sessions = msgspec.convert(list(map(dict, hermes.execute("SELECT * FROM sessions"))), list[_SessionRow])
                messages = map(dict, hermes.execute("SELECT * FROM messages ORDER BY id"))
                return sessions, msgspec.convert(list(messages), list[_MessageRow])
            except (sqlite3.DatabaseError, msgspec.ValidationError) as error:
                raise Invalid(f"{folder / 'state.db'} cannot be read as Hermes Agent's: {error}.") from None


def _sender(session: _SessionRow) -> Account | None:
    # Only a direct chat is one person's. Where the column is missing, the session's key still says.
    if session.chat_type == "dm" or (not session.chat_type and ":dm:" in (session.session_key or "")):
        with suppress(Invalid):
            return Account.parse(session.source, str(session.user_id or ""))
    return None


def _text(content: str | None) -> str:
    if content and content.startswith(PARTS):
        with suppress(msgspec.MsgspecError, RecursionError):
            parts = msgspec.json.decode(content.removeprefix(PARTS), type=list[dict[str, Any]])
            return "\n".join(str(part.get("text", "(an image)")) for part in parts)
    return (content or "").strip()
