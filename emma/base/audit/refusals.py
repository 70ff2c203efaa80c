"""Counts refusals by hour, channel and reason, so that strangers cannot fill the disk or keep it busy."""

import asyncio
import logging
import time
from collections import Counter
from typing import Any

from sqlmodel import Field

from emma.base.background import Deferred
from emma.base.db import Database, Transaction
from emma.base.db.system import SystemTable
from emma.base.durations import HOUR
from emma.base.errors import StorageError

log = logging.getLogger(__name__)

KEPT_FOR = 30 * 24 * HOUR
PAUSE_BETWEEN_WRITES = 1
ADD = """
    INSERT INTO refusals VALUES (?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET count = count + excluded.count, last_at = excluded.last_at
"""


class RefusalCount(SystemTable, table=True):
    __tablename__ = "refusals"

    hour: int = Field(primary_key=True)
    channel: str = Field(primary_key=True)
    reason: str = Field(primary_key=True)
    count: int
    last_at: float | None


class Refusals:
    def __init__(self, system: Database) -> None:
        self._system = system
        self._unwritten: Counter[tuple[int, str, str]] = Counter()
        self._last_at: dict[tuple[int, str, str], float] = {}
        self.totals: Counter[tuple[str, str]] = Counter()  # Since start-up
        self._writer = Deferred(0, self._write_and_pause)

    def count(self, channel: str, reason: str) -> None:
        """Counts one refusal. The channel and the reason are Emma's own words, never the caller's."""
        now = time.time()
        key = int(now) // HOUR * HOUR, channel, reason
        self._unwritten[key] += 1
        self._last_at[key] = now
        self.totals[channel, reason] += 1
        self._writer.request()

    async def recent(self) -> list[dict[str, Any]]:
        await self._write()
        return [dict(row) for row in await self._system.read(lambda tx: tx.find(RefusalCount))]

    async def close(self) -> None:
        self._writer.cancel()
        await self._write()

    async def _write_and_pause(self) -> None:
        """Audits the first refusal at once, and leaves those that follow it to share a write."""
        await self._write()
        await asyncio.sleep(PAUSE_BETWEEN_WRITES)

    async def _write(self) -> None:
        counts, self._unwritten = self._unwritten, Counter()
        last_at, self._last_at = self._last_at, {}

        def add(tx: Transaction) -> None:
            tx.connection.executemany(ADD, [(*key, count, last_at[key]) for key, count in counts.items()])
            tx.execute("DELETE FROM refusals WHERE hour < :oldest", oldest=time.time() - KEPT_FOR)

        try:
            if counts:
                await self._system.write(add)
        except StorageError as error:
            log.error("%d refusals were not audited: %s", counts.total(), error)
