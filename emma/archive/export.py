"""Everything in one person's home, as JSON or as Markdown."""

import textwrap
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from emma.db import Row
from emma.homes.clearance import HomeTransaction
from emma.homes.home import Home, Store
from emma.levels import Level

Export = dict[str, Any]

# Passwords for other services, and what only points at or repeats other rows.
NOT_EXPORTED = frozenset({"tool_credentials", "chats"})
INTERNAL_COLUMNS = frozenset({"claim", "identity", "unread", "turn_key", "taken_by"})
BOOKKEEPING = frozenset({"key", "own_label", "origin", "surface", "seq", "parent", "author", "principal_id", "issuer"})
JSON_COLUMNS = frozenset({"body", "extra", "outcome"})


async def export_home(home: Home, name: str) -> Export:
    """Within the home's clearance, except that `forbidden` rows go to their owner here, as nowhere else."""
    tables = await _tables(home.state) | await _tables(home.responses)
    return {"name": name, "id": home.state.owner, "exported_at": time.time(), **tables}


def plain_row(row: Row) -> dict[str, Any]:
    plain = {column: value for column, value in dict(row).items() if column not in INTERNAL_COLUMNS}
    for column in JSON_COLUMNS & plain.keys():
        plain[column] = plain[column] and msgspec.json.decode(plain[column])
    for column in {"label", "own_label"} & plain.keys():
        plain[column] = str(Level(plain[column]))
    return plain


def as_json(export: Export) -> str:
    return msgspec.json.format(msgspec.json.encode(export)).decode()


def as_markdown(export: Export) -> str:
    """For reading. What people wrote stands in code blocks, so it stays text in any viewer."""
    parts = ["# Everything that Emma holds about you", _block(f"{export['name']}, {_when(export['exported_at'])}")]
    for table, rows in export.items():
        if isinstance(rows, list) and rows and table not in ("sessions", "messages", "titles", "responses", "runs"):
            parts.append(f"## {table.replace('_', ' ').capitalize()}")
            parts += [_block("\n".join(_fields(row))) for row in rows]
    return "\n\n".join([*parts, *_conversations(export)]) + "\n"


async def _tables(store: Store) -> Export:
    def read(tx: HomeTransaction) -> Export:
        export = {}
        for table in store.schema.metadata.sorted_tables:
            if table.name not in NOT_EXPORTED:
                rows = tx.rows(f"SELECT {', '.join(f'[{column.name}]' for column in table.c)} FROM {table.name}")
                if "label" in table.c and Level.SENSITIVE <= tx.clearance < Level.FORBIDDEN:
                    forbidden = f"SELECT * FROM main.{table.name} WHERE label > :clearance"
                    rows = list(dict.fromkeys([*rows, *tx.rows(forbidden)]))
                export[table.name] = [plain_row(row) for row in rows]
        return export

    return await store.read(read)


def _conversations(export: Export) -> Iterator[str]:
    titles = {row["session_id"]: row["title"] for row in export["titles"]}
    messages = defaultdict(list)
    for message in export["messages"]:
        messages[message["session_id"]].append(message)
    for session_id, said in messages.items():
        yield f"## Conversation of {_when(said[0]['created_at'])}"
        if session_id in titles:
            yield _block(titles[session_id])
        for message in said:
            yield f"**{'Emma' if message['role'] == 'assistant' else 'You'}** ({message['label']})"
            yield _block(message["text"])


def _fields(row: dict[str, Any]) -> Iterator[str]:
    for name, value in row.items():
        if value and name not in BOOKKEEPING and not isinstance(value, bytes):
            is_time = isinstance(value, float) and (name in ("time", "due") or name.endswith("_at"))
            yield f"{name}: {_when(value) if is_time else value}"


def _when(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M} UTC"


def _block(text: str) -> str:
    return textwrap.indent(text, "    ")
