"""Stores vectors in SQLite, and finds the nearest to a question.

Each vector's signs are kept a second time, in blocks. A search runs through those, at 52 bytes a text, and then reads
only the likeliest vectors. Tiers stand apart as in the word index, so a search reads nothing that a hidden text wrote.
"""

import struct
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

import msgspec

from emma.base.db import Transaction

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

BLOCK = 512  # Ids to a block
SIGN_AS_DIGIT = b"0" * 128 + b"1" * 128
AMONG = "id IN (SELECT value FROM json_each(:ids))"


class VectorIndex:
    """A text is first expected, and its vector is filled in when the model has got to it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.ddl = (
            f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, tier INTEGER NOT NULL, vector BLOB)",
            f"CREATE INDEX {name}_waiting ON {name} (tier) WHERE vector IS NULL",
            f"CREATE TABLE {name}_blocks (tier INT, block INT, ids BLOB, codes BLOB, PRIMARY KEY (tier, block))",
            f"CREATE TABLE {name}_model (name TEXT NOT NULL)",
        )

    def expect(self, tx: Transaction, tiers: Mapping[int, int]) -> None:
        """Adds texts, given as ids with their tiers. One that is known keeps its vector, and moves to that tier."""
        moved = tx.rows(f"SELECT id FROM {self._name} WHERE {AMONG} AND vector IS NOT NULL", ids=_json(tiers))
        upsert = f"INSERT INTO {self._name} (id, tier) VALUES (?, ?) ON CONFLICT DO UPDATE SET tier = excluded.tier"
        tx.connection.executemany(upsert, tiers.items())
        self._rebuild_blocks(tx, (id for (id,) in moved))

    def remove(self, tx: Transaction, ids: Collection[int]) -> None:
        gone = tx.rows(f"DELETE FROM {self._name} WHERE {AMONG} RETURNING id, vector IS NOT NULL", ids=_json(ids))
        self._rebuild_blocks(tx, (id for id, had_vector in gone if had_vector))

    def model(self, tx: Transaction) -> str | None:
        row = tx.row(f"SELECT name FROM {self._name}_model")
        return row[0] if row else None

    def change_model(self, tx: Transaction, model: str) -> None:
        """Drops every vector, since another model's cannot be compared with them."""
        tx.execute(f"UPDATE {self._name} SET vector = NULL WHERE vector IS NOT NULL")
        tx.execute(f"DELETE FROM {self._name}_blocks")
        tx.execute(f"INSERT OR REPLACE INTO {self._name}_model (rowid, name) VALUES (1, :name)", name=model)

    def waiting(self, tx: Transaction, tier: int, limit: int) -> list[int]:
        """Returns the newest of a tier's texts that have no vector yet."""
        query = f"SELECT id FROM {self._name} WHERE vector IS NULL AND tier = :tier ORDER BY id DESC LIMIT :limit"
        return [id for (id,) in tx.rows(query, tier=tier, limit=limit)]

    def is_behind(self, tx: Transaction, highest_tier: int) -> bool:
        query = f"SELECT 1 FROM {self._name} WHERE vector IS NULL AND tier <= :tier LIMIT 1"
        return bool(tx.rows(query, tier=highest_tier))

    def fill(self, tx: Transaction, vectors: Mapping[int, bytes]) -> None:
        tx.connection.executemany(f"UPDATE {self._name} SET vector = ?2 WHERE id = ?1", vectors.items())
        self._rebuild_blocks(tx, vectors)

    def nearest(self, tx: Transaction, meaning: "Meaning", tiers: Iterable[int], count: int) -> list[int]:
        """Returns about the `count` nearest texts, in no order. They are few enough to be compared exactly."""
        query = f"SELECT ids, codes FROM {self._name}_blocks WHERE tier IN (SELECT value FROM json_each(:tiers))"
        return meaning.nearest(tx.execute(f"{query} ORDER BY tier, block", tiers=_json(tiers)), count)

    def vectors(self, tx: Transaction, ids: Iterable[int], tiers: Iterable[int]) -> dict[int, bytes]:
        """Returns the vectors of those texts that have one and are in these tiers."""
        # One row, because each row that is fetched takes the interpreter's lock again.
        query = f"""
            SELECT json_group_array(id), CAST(group_concat(vector, '') AS BLOB) FROM {self._name}
            WHERE {AMONG} AND vector IS NOT NULL AND +tier IN (SELECT value FROM json_each(:tiers))
        """
        ((listed, joined),) = tx.rows(query, ids=_json(ids), tiers=_json(tiers))
        found = msgspec.json.decode(listed)
        size = len(joined) // len(found) if found else 0
        return {id: joined[number * size : (number + 1) * size] for number, id in enumerate(found)}

    def _rebuild_blocks(self, tx: Transaction, changed: Iterable[int]) -> None:
        within = f"SELECT id, tier, vector FROM {self._name} WHERE id BETWEEN :first AND :last AND vector IS NOT NULL"
        for block in {id // BLOCK for id in changed}:
            tiers: dict[int, dict[int, bytes]] = {}
            for id, tier, vector in tx.rows(within, first=block * BLOCK, last=(block + 1) * BLOCK - 1):
                tiers.setdefault(tier, {})[id] = code_of(vector)
            tx.execute(f"DELETE FROM {self._name}_blocks WHERE block = :block", block=block)
            tx.connection.executemany(
                f"INSERT INTO {self._name}_blocks VALUES (?, ?, ?, ?)",
                [(tier, block, struct.pack(f"<{len(c)}I", *c), b"".join(c.values())) for tier, c in tiers.items()],
            )


def code_of(vector: bytes) -> bytes:
    """Returns one bit for the sign of each of a stored vector's numbers, in whole 64-bit words."""
    return int(vector.translate(SIGN_AS_DIGIT), 2).to_bytes(-(-len(vector) // 64) * 8)


def _json(numbers: Iterable[int]) -> str:
    return msgspec.json.encode(list(numbers)).decode()
