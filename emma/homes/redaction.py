"""Redacts the names of entities that are above the caller's clearance, wherever they stand."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from cachetools import LRUCache

from emma.base.db import Transaction
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.homes.names import GuardedNames, Named
from emma.text.scanner.normalizing import normalized

REDACTED = "[REDACTED]"

GUARDED = """
    SELECT json_group_array(json_array(text, own_label)) FROM main.notes WHERE kind = 'entity' AND own_label > 0
"""

NO_NAMES = GuardedNames(())
MOST_CACHED = 64

# By stamp. A stamp is random and lives in its home, so only that home can ask for it.
_cached: LRUCache[str, GuardedNames] = LRUCache(MOST_CACHED)
_caching = threading.Lock()


@dataclass(frozen=True, slots=True)
class NameRedactor:
    names: GuardedNames
    clearance: Level

    def hides(self, text: str) -> bool:
        return self.names.level_of(text) > self.clearance

    def __call__(self, text: str) -> str:
        if not self.hides(text):
            return text
        text, pieces, shown = normalized("NFKC", text), [], 0
        for start, end in self.names.spans(text, self.clearance):
            if start >= shown:
                pieces += [text[shown:start], REDACTED]
            shown = max(shown, end)
        # A name that was found but cannot be placed takes the whole text with it.
        return "".join([*pieces, text[shown:]]) if pieces else REDACTED


def redactor_for(tx: Transaction, clearance: Level) -> NameRedactor | None:
    """Returns None when no name is hidden at that clearance."""
    names = guarded_names(tx)
    return NameRedactor(names, clearance) if names.highest > clearance else None


def guarded_names(tx: Transaction) -> GuardedNames:
    row = tx.connection.execute("SELECT stamp FROM names_stamp").fetchone()
    if row is None:
        return NO_NAMES
    return _cache(row[0], _take(row[0]) or GuardedNames(msgspec.json.decode(tx.rows(GUARDED)[0][0], type=list[Named])))


def names_changed(tx: Transaction, only_added: Sequence[Named] | None = None) -> None:
    """Renews the stamp of the hidden names.

    Call it in the transaction that changes entities. A rollback brings the old stamp back with the old names.
    """
    old = tx.row("DELETE FROM names_stamp RETURNING stamp")
    stamp, names = new_id(), _take(old[0]) if old else None
    tx.execute("INSERT INTO names_stamp VALUES (:stamp)", stamp=stamp)
    if names and only_added:
        _cache(stamp, GuardedNames(only_added, names))


def _take(stamp: str) -> GuardedNames | None:
    with _caching:
        return _cached.pop(stamp, None)


def _cache(stamp: str, names: GuardedNames) -> GuardedNames:
    with _caching:
        _cached[stamp] = names
    return names
