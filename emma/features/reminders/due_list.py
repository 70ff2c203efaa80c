"""Whose home to look in, and when. It holds no content, and spares Emma from opening every home to find out.

It may be too early but never too late: an entry is brought forward before the home changes, and put back only by a
visit that has read the home since. The person's lock keeps the two apart.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self, TypeVar
from weakref import WeakValueDictionary

from sqlmodel import Field

from emma.base.db import Database, Transaction
from emma.base.db.system import SystemTable
from emma.homes.home import Home
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

T = TypeVar("T")

CLOCK_CHECK = 1  # Timers do not notice a machine that slept, or a clock that was set.
CLOCK_SLACK = 60
BATCH = 200

# Selecting from `principals` passes over someone who has just been erased.
BRING_FORWARD = "INSERT INTO due SELECT id, 0, 0, 0 FROM principals WHERE id = :id ON CONFLICT DO UPDATE SET at = 0"
# An entry that was written in the future is from before the clock went back, and may be far too late.
DUE = "SELECT principal_id FROM due WHERE at <= :now OR written_at > :now + :slack LIMIT :batch"
STILL_RIGHT = "SELECT (SELECT max(written_at) FROM due) - :slack, (SELECT min(at) FROM due)"


class Due(SystemTable, table=True):
    __tablename__ = "due"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
    at: float | None = Field(index=True)
    waiting: bool = Field(index=True)  # Something is kept for the person's next turn.
    written_at: float = Field(index=True)


class DueList:
    def __init__(self, system: Database, waiting: Iterable[str]) -> None:
        self._system = system
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._changed = asyncio.Event()
        # For each person who has something waiting, the surfaces that are known to be cleared for none of it
        self._waiting: dict[str, set[str]] = {principal_id: set() for principal_id in waiting}

    @classmethod
    async def load(cls, system: Database) -> Self:
        rows = await system.read(lambda tx: tx.find(Due, waiting=True))
        return cls(system, [row.principal_id for row in rows])

    def lock(self, principal_id: str) -> asyncio.Lock:
        return self._locks.setdefault(principal_id, asyncio.Lock())

    async def change(self, home: Home, work: Callable[[HomeTransaction], T], *, scrub: bool = False) -> T:
        """Every write that can make something due sooner goes through here, a change of time zone included."""
        async with self.lock(home.caller.principal_id):
            await self.bring_forward(home.caller.principal_id)
            return await home.state.write(work, scrub=scrub)

    async def bring_forward(self, principal_id: str) -> None:
        await self._system.write(lambda tx: tx.execute(BRING_FORWARD, id=principal_id).close())
        self._changed.set()

    async def settle(self, principal_id: str, at: float | None, waiting: bool) -> None:
        """Record what a visit found."""

        def write(tx: Transaction) -> None:
            if at is None and not waiting:
                tx.delete(Due, principal_id=principal_id)
            else:
                tx.update(Due, {"principal_id": principal_id}, at=at, waiting=waiting, written_at=time.time())

        if waiting:
            self._waiting[principal_id] = set()
        else:
            self._waiting.pop(principal_id, None)
        await self._system.write(write)

    async def postpone(self, principal_id: str, seconds: float) -> None:
        now = time.time()
        await self._system.write(
            lambda tx: tx.update(Due, {"principal_id": principal_id}, at=now + seconds, written_at=now)
        )

    async def next_due(self) -> list[str]:
        """Waits until someone is due. Meanwhile it only looks at the clock."""
        while True:
            self._changed.clear()
            if due := await self._system.read(lambda tx: tx.rows(DUE, now=time.time(), slack=CLOCK_SLACK, batch=BATCH)):
                return [row["principal_id"] for row in due]
            ((since, until),) = await self._system.read(lambda tx: tx.rows(STILL_RIGHT, slack=CLOCK_SLACK))
            if until is None:
                await self._changed.wait()
            while not self._changed.is_set() and since <= (now := time.time()) < until:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), min(until - now, CLOCK_CHECK))

    def may_wait_for(self, caller: Caller) -> bool:
        looked = self._waiting.get(caller.principal_id)
        return looked is not None and caller.is_direct and caller.surface not in looked

    def looked(self, caller: Caller) -> None:
        """Spare this surface's turns the visit until something more is kept. Call it under the person's lock."""
        self._waiting.get(caller.principal_id, set()).add(caller.surface)

    def look_again(self, principal_id: str) -> None:
        self._waiting[principal_id] = set()
