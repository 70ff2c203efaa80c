"""Writes a person's export as JSON or as Markdown."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from emma.features.reminders.schedule import Schedule
from emma.homes.export import Export

BOOKKEEPING = frozenset(
    {"key", "own_label", "origin", "replaces", "surface", "seq", "parent", "author", "principal_id", "issuer"}
) | {"space_id", "claim"}


def as_json(export: Export) -> str:
    return msgspec.json.format(msgspec.json.encode(export)).decode()


def as_markdown(export: Export) -> str:
    """Renders an export for reading. What people wrote stands in code blocks, so it stays text in any viewer."""
    parts = ["# Everything that Emma holds about you", _block(f"{export['name']}, {_when(export['exported_at'])}")]
    for table, rows in export.items():
        if isinstance(rows, list) and rows and table not in ("sessions", "messages", "titles", "responses", "runs"):
            parts.append(f"## {table.replace('_', ' ').capitalize()}")
            parts += [_block("\n".join(_fields(row))) for row in rows]
    return "\n\n".join([*parts, *_conversations(export)]) + "\n"


def _conversations(export: Export) -> Iterator[str]:
    titles = {row["session_id"]: row["title"] for row in export["titles"]}
    started = {row["id"]: row["started_at"] for row in export["sessions"]}
    messages = defaultdict[str, list[Any]](list, {session_id: [] for session_id in started})
    for message in export["messages"]:
        messages[message["session_id"]].append(message)
    for session_id, said in messages.items():
        yield f"## Conversation of {_when(said[0]['created_at'] if said else started[session_id])}"
        if session_id in titles:
            yield _block(titles[session_id])
        if not said:
            yield "Nothing has been said in it."
        for message in said:
            yield f"**{'Emma' if message['role'] == 'assistant' else 'You'}** ({message['label']})"
            yield _block(message["text"])


def _fields(row: dict[str, Any]) -> Iterator[str]:
    for name, value in row.items():
        if value and name not in BOOKKEEPING and not isinstance(value, bytes):
            is_time = isinstance(value, float) and (name in ("time", "due") or name.endswith("_at"))
            shown = msgspec.json.decode(value, type=Schedule).display if name == "schedule" else value
            yield f"{name}: {_when(value) if is_time else shown}"


def _when(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M} UTC"


def _block(text: str) -> str:
    return textwrap.indent(text, "    ")
