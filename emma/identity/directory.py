"""The record of who is who, and the memory of what has been resolved from it."""

from typing import TypeVar

from emma.base.db import Database
from emma.base.db.database import Work
from emma.identity.authority import Caller, Claim
from emma.identity.key_records import KeyRecords

T = TypeVar("T")


class Directory:
    def __init__(self, system: Database) -> None:
        self._system = system
        self.key_records = KeyRecords(system)
        # Only this process writes `system.db`, and only through `change`, so these are never stale.
        self.resolved: dict[Claim, Caller] = {}  # Each piece of a reply looks here.
        self.changes = 0  # Goes up with each change, for whoever keeps answers of their own

    async def read(self, work: Work[T]) -> T:
        return await self._system.read(work)

    async def note(self, work: Work[T]) -> T:
        """Makes a write that changes nobody's identity or clearance."""
        return await self._system.write(work)

    async def change(self, work: Work[T], *, scrub: bool = False) -> T:
        """Changes principals, bindings, keys or clearances. Every such change goes through here, and holds at once."""
        self._forget()
        try:
            return await self._system.write(work, scrub=scrub)
        finally:
            self._forget()
            self.changes += 1

    def _forget(self) -> None:
        """Starts a new cache, so that a lookup which began before the change fills only the old one."""
        self.resolved = {}
