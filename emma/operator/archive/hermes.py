"""Reading a Hermes Agent home, where everyone's conversations and memories lie mixed."""

import shutil
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from emma.base.errors import Invalid
from emma.identity.accounts import Account
from emma.operator.archive.chats.conversation import ImportedMessage

MEMORY_FILES = ("USER.md", "MEMORY.md")
PARTS = "\0json:"
SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")
SHORTEST_TELLING_ENTRY = 8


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
    entries = [
        entry for file in read_memories(folder).values() for entry in file if len(entry) >= SHORTEST_TELLING_ENTRY
    ]
    by_session = defaultdict(list)
    for message in messages:
        by_session[message["session_id"]].append(message)
    found, tainted = [], set()
    for session in sorted(sessions, key=lambda session: session.get("started_at") or 0):
        # Once a tool has answered, any later reply may quote it, here or in a session that continues this one.
        if session.get("parent_session_id") in tainted:
            tainted.add(session["id"])
        kept, left_out = [], 0
        for message in by_session[session["id"]]:
            role, text = message["role"], _text(message.get("content"))
            is_undone = not message.get("active", 1) and not message.get("compacted")
            if role == "tool":
                tainted.add(session["id"])
            if role not in ("user", "assistant", "tool") or not text or is_undone:
                continue
            may_quote_others = session["id"] in tainted or any(entry in text for entry in entries)
            is_doubtful = role == "assistant" and may_quote_others and not with_tool_answers
            if role == "tool" or text.startswith(SUMMARY_OPENINGS) or is_doubtful:
                left_out += 1
            else:
                kept.append(ImportedMessage(str(message["id"]), None, role, text, message.get("timestamp") or 0))
        found.append(
            HermesSession(session["id"], session["source"], _sender(session), session.get("title"), kept, left_out)
        )
    return found


def _read_database(folder: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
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
                hermes.execute(
                    "SELECT s.id, s.source, m.role FROM sessions AS s, messages AS m WHERE m.session_id LIMIT 0"
                )
                sessions = [dict(row) for row in hermes.execute("SELECT * FROM sessions")]
                return sessions, [dict(row) for row in hermes.execute("SELECT * FROM messages ORDER BY id")]
            except sqlite3.DatabaseError as error:
                raise Invalid(f"{folder / 'state.db'} cannot be read as Hermes Agent's: {error}.") from None


def _sender(session: dict[str, Any]) -> Account | None:
    # Only a direct chat is one person's. Where the column is missing, the session's key still says.
    if session.get("chat_type") == "dm" or (
        not session.get("chat_type") and ":dm:" in (session.get("session_key") or "")
    ):
        with suppress(Invalid):
            return Account.parse(session["source"], str(session.get("user_id") or ""))
    return None


def _text(content: str | None) -> str:
    if content and content.startswith(PARTS):
        with suppress(msgspec.MsgspecError):
            parts = msgspec.json.decode(content.removeprefix(PARTS), type=list[dict[str, Any]])
            return "\n".join(str(part.get("text", "(an image)")) for part in parts)
    return (content or "").strip()
