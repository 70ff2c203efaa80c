"""What tells keys apart: a name and the time of last use. A record outlives its key, for the audit log's sake."""

import logging
import time

from emma.base.background import Deferred
from emma.base.db import Database, Transaction
from emma.base.errors import StorageError
from emma.identity.tables import KeyRecord

log = logging.getLogger(__name__)

PAUSE_BETWEEN_WRITES = 60
NEXT_NUMBER = "SELECT coalesce(max(number), 0) + 1 FROM key_records WHERE principal_id IS :id"
USED = "UPDATE key_records SET used_at = ?2 WHERE key_id = (SELECT id FROM keys WHERE hash = ?1)"


def add_record(tx: Transaction, key_id: str, principal_id: str | None, name: str | None) -> None:
    number = tx.rows(NEXT_NUMBER, id=principal_id)[0][0]
    tx.insert(KeyRecord, key_id=key_id, principal_id=principal_id, number=number, name=name)


def key_title(record: KeyRecord) -> str:
    return record.name or f"Key {record.number}"


class KeyRecords:
    """A request only notes the time in memory. The times reach the disk together, each minute and when Emma stops."""

    def __init__(self, system: Database) -> None:
        self._system = system
        self._unwritten: dict[str, float] = {}
        self._writer = Deferred(PAUSE_BETWEEN_WRITES, self.write)

    def note_use(self, key_hash: str) -> None:
        self._unwritten[key_hash] = time.time()
        self._writer.request()

    async def by_id(self, **where: str) -> dict[str, KeyRecord]:
        await self.write()
        return {row.key_id: row for row in await self._system.read(lambda tx: tx.find(KeyRecord, **where))}

    async def write(self) -> None:
        uses, self._unwritten = self._unwritten, {}
        try:
            if uses:
                await self._system.write(lambda tx: tx.connection.executemany(USED, uses.items()).close())
        except StorageError as error:
            log.error("When keys were last used is not on disk yet: %s", error)
            self._unwritten = uses | self._unwritten

    async def close(self) -> None:
        self._writer.cancel()
        await self.write()
