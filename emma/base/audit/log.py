"""The audit log. An entry commits with the change that it describes, and each one's hash covers the one before."""

import json
import time
from typing import Any

from sqlmodel import Field

from emma.base.db import Transaction
from emma.base.db.system import SystemTable
from emma.base.errors import Conflict
from emma.base.ids import digest


class AuditEntry(SystemTable, table=True):
    __tablename__ = "audit"
    # SQLite then remembers the highest number ever used, which shows up a log that was cut short.
    __table_args__ = ({"sqlite_autoincrement": True},)

    number: int = Field(primary_key=True)
    at: float
    actor: str
    action: str
    details: str
    hash: str


def record(tx: Transaction, actor: str, action: str, **details: Any) -> None:
    """Appends an entry. Details name people by id, never by name or address: the log outlives an erasure."""
    last = tx.row("SELECT hash FROM audit ORDER BY number DESC LIMIT 1")
    entry = {"at": time.time(), "actor": actor, "action": action, "details": json.dumps(details, sort_keys=True)}
    tx.insert(AuditEntry, **entry, hash=_hash(last["hash"] if last else "", entry))


def newest(tx: Transaction, limit: int) -> list[dict[str, Any]]:
    """Returns the last entries, oldest first."""
    rows = tx.rows("SELECT * FROM audit ORDER BY number DESC LIMIT :limit", limit=limit)
    return [{**row, "details": json.loads(row["details"])} for row in map(dict, reversed(rows))]


def verify(tx: Transaction) -> tuple[int, str]:
    """Checks the chain of hashes, and returns the number of entries and the last hash."""
    count, previous = 0, ""
    for count, row in enumerate(tx.execute("SELECT * FROM audit ORDER BY number"), start=1):
        previous = _hash(previous, dict(row))
        if (row["number"], row["hash"]) != (count, previous):
            raise Conflict(f"The audit log is broken at entry {count}: it was changed or removed.")
    if tx.row("SELECT 1 FROM sqlite_sequence WHERE name = 'audit' AND seq != :count", count=count):
        raise Conflict(f"The audit log is broken: the entries after {count} were removed.")
    return count, previous


def _hash(previous: str, entry: dict[str, Any]) -> str:
    return digest(previous, repr(entry["at"]), entry["actor"], entry["action"], entry["details"])
