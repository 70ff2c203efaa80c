"""When each home next has something to remove, so that a sweep opens only those homes and start-up opens none."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlmodel import Field

from emma.base.db import Database
from emma.base.db.system import SystemTable
from emma.base.errors import StorageError

log = logging.getLogger(__name__)

LONGEST_SLEEP = 60  # The loop's own clock stands still while the machine sleeps.
RETRY_AFTER = 3600

DUE = "SELECT DISTINCT principal_id FROM download_sweeps WHERE due_at <= :now"
DONE = "DELETE FROM download_sweeps WHERE due_at <= :now"
NEXT = "SELECT min(due_at) FROM download_sweeps"


class Sweep(SystemTable, table=True):
    __tablename__ = "download_sweeps"

    due_at: int = Field(primary_key=True)
    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")


class ExpiryList:
    def __init__(self, system: Database) -> None:
        self._system = system
        self._added = asyncio.Event()

    async def add(self, principal_id: str, due_at: float) -> None:
        # Selected from `principals`, since the person may have been erased a moment ago.
        add = "INSERT OR IGNORE INTO download_sweeps SELECT :due_at, id FROM principals WHERE id = :id"
        # Never in the past, where a sweep that is under way would take it for done.
        await self._system.write(lambda tx: tx.rows(add, due_at=math.ceil(max(due_at, time.time())), id=principal_id))
        self._added.set()

    async def sweep(self, clear_home: Callable[[str], Awaitable[None]]) -> None:
        now = time.time()
        due = await self._system.read(lambda tx: tx.rows(DUE, now=now))
        for (principal_id,) in due:
            try:
                await clear_home(principal_id)
            except (StorageError, OSError) as error:
                log.warning("Expired files of %s stay for now: %s", principal_id, type(error).__name__)
                await self.add(principal_id, now + RETRY_AFTER)
        if due:
            await self._system.write(lambda tx: tx.rows(DONE, now=now))

    async def wait(self) -> None:
        """Until something may be due."""
        self._added.clear()
        ((due_at,),) = await self._system.read(lambda tx: tx.rows(NEXT))
        with suppress(TimeoutError):
            async with asyncio.timeout(min(LONGEST_SLEEP, (due_at or math.inf) - time.time())):
                await self._added.wait()
