"""When each home next needs the reminders' scheduler, and who has notices waiting for their next turn."""

import time
from collections.abc import Callable, Iterable
from typing import Self, TypeVar

from sqlmodel import Field

from emma.base.db import Database, Transaction
from emma.base.db.system import SystemTable
from emma.features.due_homes import DueHomes
from emma.homes.home import Home
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

T = TypeVar("T")

CLOCK_SLACK = 60
BATCH = 200
RETRY = 30

# Selecting from `principals` passes over someone who has just been erased.
BRING_FORWARD = "INSERT INTO due SELECT id, 0, 0, 0 FROM principals WHERE id = :id ON CONFLICT DO UPDATE SET at = 0"


class Due(SystemTable, table=True):
    __tablename__ = "due"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
    at: float | None = Field(index=True)
    waiting: bool = Field(index=True)  # Something is kept for the person's next turn.
    written_at: float = Field(index=True)


class DueList(DueHomes):
    what = "reminders"
    # An entry that was written in the future is from before the clock went back, and may be far too late.
    due = f"SELECT principal_id FROM due WHERE at <= :now OR written_at > :now + {CLOCK_SLACK} LIMIT {BATCH}"
    quiet = f"SELECT (SELECT max(written_at) FROM due) - {CLOCK_SLACK}, (SELECT min(at) FROM due)"

    def __init__(self, system: Database, waiting: Iterable[str]) -> None:
        super().__init__(system)
        # For each person who has something waiting, the surfaces that are known to be cleared for none of it
        self._waiting: dict[str, set[str]] = {principal_id: set() for principal_id in waiting}

    @classmethod
    async def load(cls, system: Database) -> Self:
        rows = await system.read(lambda tx: tx.find(Due, waiting=True))
        return cls(system, [row.principal_id for row in rows])

    async def change(self, home: Home, work: Callable[[HomeTransaction], T], *, scrub: bool = False) -> T:
        """Makes a write that can bring something due sooner, as a new time zone can. All of them go through here."""
        async with self.lock(home.caller.principal_id):
            await self.bring_forward(home.caller.principal_id)
            return await home.state.write(work, scrub=scrub)

    async def bring_forward(self, principal_id: str) -> None:
        """Has the scheduler visit a home at once."""
        await self._write_and_wake(lambda tx: tx.rows(BRING_FORWARD, id=principal_id))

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

    async def _postpone(self, principal_id: str) -> None:
        now = time.time()
        await self._system.write(
            lambda tx: tx.update(Due, {"principal_id": principal_id}, at=now + RETRY, written_at=now)
        )

    def may_wait_for(self, caller: Caller) -> bool:
        """Whether a notice may be waiting that this caller can see."""
        looked = self._waiting.get(caller.principal_id)
        return looked is not None and caller.is_direct and caller.surface not in looked

    def looked(self, caller: Caller) -> None:
        """Spare this surface's turns the visit until something more is kept. Call it under the person's lock."""
        self._waiting.get(caller.principal_id, set()).add(caller.surface)

    def look_again(self, principal_id: str) -> None:
        """Makes every surface's next turn look for waiting notices."""
        self._waiting[principal_id] = set()
