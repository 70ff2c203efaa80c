"""Visits each home when something in it is due, so that no home has to be opened to find out.

A subclass keeps the times in a table of `system.db`, which holds no content. An entry may be too early but never too
late: it is brought forward before the home changes, and put back only by a visit that has read the home since. The
person's lock keeps the two apart.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from emma.base.background import until_set
from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.errors import cause_of

log = logging.getLogger(__name__)

CLOCK_CHECK = 1  # Timers do not notice a machine that slept, or a clock that was set.


class DueHomes(ABC):
    what: str  # For the log
    due: str  # Selects the people who are due at `:now`
    quiet: str  # Selects the two times between which nobody is due. The second is NULL if nobody ever is.

    def __init__(self, system: Database) -> None:
        self._system = system
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._changed = asyncio.Event()

    def lock(self, principal_id: str) -> asyncio.Lock:
        return self._locks.setdefault(principal_id, asyncio.Lock())

    async def keep_visiting(self, visit: Callable[[str], Awaitable[None]]) -> None:
        """Calls `visit` for each person who falls due, under their lock. It has to put their entry back."""
        while True:
            for principal_id in await self._next_due():
                async with self.lock(principal_id):
                    try:
                        await visit(principal_id)
                    except Exception as error:  # One person's damaged home must hold up nobody else.
                        log.error("The %s of %s have to wait: %s", self.what, principal_id, cause_of(error))
                        await self._postpone(principal_id)

    @abstractmethod
    async def _postpone(self, principal_id: str) -> None:
        """Puts off a visit that has failed."""

    async def _write_and_wake(self, work: Work[object]) -> None:
        """Makes a change that can bring a visit forward."""
        await self._system.write(work)
        self._changed.set()

    async def _next_due(self) -> list[str]:
        """Waits until someone is due. Meanwhile it only looks at the clock."""

        def look(tx: Transaction) -> tuple[list[str], float, float | None]:
            ((since, until),) = tx.rows(self.quiet)
            return [principal_id for (principal_id,) in tx.rows(self.due, now=time.time())], since, until

        while True:
            self._changed.clear()
            due, since, until = await self._system.read(look)
            if due:
                return due
            if until is None:
                await self._changed.wait()
                continue
            while not self._changed.is_set() and since <= (now := time.time()) < until:
                await until_set(self._changed, min(until - now, CLOCK_CHECK))
