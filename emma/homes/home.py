"""One person's files, as one caller may see them.

A home is a light handle, and is got only from `Homes` in exchange for a caller. Its queries need no owner in them,
since the files hold nobody else's rows, and no clearance either: see `emma.homes.clearance`.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from emma.db import Schema, Transaction
from emma.homes.clearance import HomeTransaction
from emma.homes.pool import Pool
from emma.levels import Level

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Store:
    """One database of a home or a group. `work` runs on the file's own thread, and must not keep the transaction."""

    pool: Pool
    path: Path
    schema: Schema
    owner: str
    clearance: Level
    surface: str

    async def read(self, work: Callable[[HomeTransaction], T]) -> T:
        async with self.pool.lend(self.path, self.schema, self.owner) as database:
            return await database.read(lambda tx: work(self._narrowed(tx)))

    async def write(self, work: Callable[[HomeTransaction], T], *, scrub: bool = False) -> T:
        """On disk when it returns. Pass `scrub` whenever content is deleted or replaced."""
        async with self.pool.lend(self.path, self.schema, self.owner) as database:
            return await database.write(lambda tx: work(self._narrowed(tx)), scrub=scrub)

    async def visit(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Lend the bare connection, for a backup or an integrity check."""
        async with self.pool.lend(self.path, self.schema, self.owner) as database:
            return await database.visit(work)

    def _narrowed(self, tx: Transaction) -> HomeTransaction:
        return HomeTransaction(tx.connection, self.clearance, self.surface)


@dataclass(frozen=True, slots=True)
class Home:
    state: Store
    responses: Store
    files: Path
