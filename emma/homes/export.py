"""Reads everything in a home that its holder is cleared for, as plain values."""

from collections.abc import Callable
from typing import Any

import msgspec

from emma.base.levels import Level
from emma.homes.home import HomeFiles, Store
from emma.homes.statements import tables_in, visible
from emma.homes.transaction import HomeTransaction
from emma.homes.typed_words import all_as_typed

Export = dict[str, Any]

# Passwords for other services, and what only points at or repeats other rows.
NOT_EXPORTED = frozenset({"tool_credentials", "allowed_tools", "chats", "kept_out", "last_acts", "unread_messages"})
INTERNAL_COLUMNS = frozenset(
    {"account", "claim", "identity", "unread", "turn_key", "taken_by", "sources", "quotes", "raised_to", "digest"}
)
NOTE_NUMBERS = ("key", "origin", "replaces")  # Their gaps would count the notes that are hidden.
JSON_COLUMNS = frozenset({"body", "extra", "outcome"})


async def export_home(home: HomeFiles, kept_elsewhere: Export) -> Export:
    """Returns each table's rows, and what is kept outside the home, all with hidden names redacted.

    A fully cleared owner gets `forbidden` rows too, and no redaction, here as nowhere else.
    """
    everything = await _tables(home.state) | await _tables(home.responses) | kept_elsewhere
    if home.state.scope.clearance >= Level.SENSITIVE:
        return everything
    del everything["preferences"]  # That one is stored at all shows that Emma asked about it, maybe further up.
    for note in everything["notes"]:
        note |= dict.fromkeys(NOTE_NUMBERS)
    redacted: Export = await home.state.read(lambda tx: _redacted(everything, tx.redactor or str))
    return redacted


def plain_row(row: dict[str, Any]) -> dict[str, Any]:
    plain = {column: value for column, value in row.items() if column not in INTERNAL_COLUMNS}
    for column in JSON_COLUMNS & plain.keys():
        plain[column] = plain[column] and msgspec.json.decode(plain[column])
    for column in {"label", "own_label"} & plain.keys():
        plain[column] = str(Level(plain[column]))
    return plain


async def _tables(store: Store) -> Export:
    def read(tx: HomeTransaction) -> Export:
        export = {}
        for name, table in sorted(tables_in(store.schema.metadata).items()):
            if name not in NOT_EXPORTED:
                condition = "TRUE" if tx.clearance >= Level.SENSITIVE else visible(table)
                columns = ", ".join(f"[{column}]" for column in table.model_fields)
                rows = tx.unrestricted.rows(
                    f"SELECT {columns} FROM {name} WHERE {condition} ORDER BY rowid", **tx.viewer
                )
                found = [dict(row) for row in rows]
                export[name] = [plain_row(row) for row in (all_as_typed(found) if name == "messages" else found)]
        return export

    return await store.read(read)


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item, redact) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
