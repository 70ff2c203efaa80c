"""Counting turns and tokens, and holding people to their budgets.

A turn only adds to numbers in memory. They reach the disk together every few seconds, and when Emma stops.
"""

import asyncio
import logging
import time
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple, Self

from emma.base.background import Deferred
from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.durations import DAY
from emma.base.errors import RateLimited, StorageError
from emma.base.phrases import Phrase
from emma.features.usage.queues import Queues
from emma.features.usage.tables import DayOfUse, StoredBudget
from emma.text.sentences import together

log = logging.getLogger(__name__)

DAYS_KEPT = 400
PAUSE_BETWEEN_WRITES = 5
OUT_OF_TURNS = Phrase("You have used today's budget of {limit:,} turns.")
OUT_OF_TOKENS = Phrase("You have used today's budget of {limit:,} tokens.")

# Someone may have been erased since they were counted.
ADD = """
    INSERT INTO usage SELECT id, ?2, ?3, ?4 FROM principals WHERE id = ?1
    ON CONFLICT DO UPDATE SET turns = turns + excluded.turns, tokens = tokens + excluded.tokens
"""
ADD_TO_TOTAL = """
    INSERT INTO usage_totals VALUES (?2, ?3, ?4)
    ON CONFLICT DO UPDATE SET turns = turns + excluded.turns, tokens = tokens + excluded.tokens
"""
OWN_DAYS = "SELECT day, turns, tokens FROM usage WHERE day >= :first AND principal_id = :id"
ALL_DAYS = "SELECT day, turns, tokens FROM usage_totals WHERE day >= :first"


class Budget(NamedTuple):
    """A person's limits. 0 means no limit."""

    turns: int = 0
    tokens: int = 0
    at_once: int = 0

    def changed_by(self, row: StoredBudget) -> "Budget":
        return self._replace(**{name: limit for name, limit in row if name in self._fields and limit is not None})


@dataclass(slots=True)
class Spent:
    turns: int = 0
    tokens: int = 0


class Meter:
    def __init__(self, system: Database) -> None:
        self.queues = Queues()
        self._system = system
        self._everyone = Budget()
        self._budgets: dict[str, Budget] = {}
        self._unwritten: dict[tuple[str, int], Spent] = {}
        self._totals: dict[tuple[str, int], Spent] = {}  # Today's, of those whose total has been asked for
        self._writing = asyncio.Lock()
        self._writer = Deferred(PAUSE_BETWEEN_WRITES, self.write)

    @classmethod
    async def load(cls, system: Database) -> Self:
        meter = cls(system)
        meter._take_budgets(await system.read(lambda tx: tx.find(StoredBudget)))
        return meter

    def budget(self, principal_id: str | None) -> Budget:
        return self._budgets.get(principal_id or "", self._everyone)

    async def change_budgets(self, change: Work[None]) -> None:
        def change_and_read(tx: Transaction) -> list[StoredBudget]:
            change(tx)
            return tx.find(StoredBudget)

        self._take_budgets(await self._system.write(change_and_read))

    async def begin_turn(self, principal_id: str) -> None:
        """Checks the budget and counts the turn at once, so that turns which start together cannot share the last."""
        budget = self.budget(principal_id)
        if budget.turns or budget.tokens:
            spent = await self.today(principal_id)
            for spent_all, used, limit in (
                (OUT_OF_TURNS, spent.turns, budget.turns),
                (OUT_OF_TOKENS, spent.tokens, budget.tokens),
            ):
                if limit and used >= limit:
                    what_now = Phrase(
                        "It starts again in {time}. Commands still work, and whoever runs Emma can raise it.",
                        time=time_to_reset(),
                    )
                    raise RateLimited(
                        together(Phrase(spent_all.template, limit=limit), what_now), code="budget_exceeded"
                    )
        self.count(principal_id, turns=1)

    def count(self, principal_id: str, *, turns: int = 0, tokens: int = 0) -> None:
        key = principal_id, today()
        for spent in (self._unwritten.setdefault(key, Spent()), self._totals.get(key)):
            if spent:
                spent.turns += turns
                spent.tokens += tokens
        self._writer.request()

    async def today(self, principal_id: str) -> Spent:
        key = principal_id, today()
        if key not in self._totals:
            async with self._writing:  # Or a count on its way to the disk would be in neither place.
                row = await self._system.read(lambda tx: tx.get(DayOfUse, principal_id=principal_id, day=key[1]))
                stored, new = row or Spent(), self._unwritten.get(key, Spent())
                if self._totals and next(iter(self._totals))[1] != key[1]:
                    self._totals.clear()
                self._totals.setdefault(key, Spent(stored.turns + new.turns, stored.tokens + new.tokens))
        return self._totals[key]

    async def by_day(self, principal_id: str | None, days: int) -> list[dict[str, Any]]:
        """Returns one person's use or everyone's, oldest day first, with the idle days too."""
        await self.write()
        first, query = today() - days + 1, OWN_DAYS if principal_id else ALL_DAYS
        rows = await self._system.read(lambda tx: tx.rows(query, first=first, id=principal_id))
        used = {day: {"turns": turns, "tokens": tokens} for day, turns, tokens in rows}
        return [
            {"day": str(date(1970, 1, 1) + timedelta(day)), **used.get(day, {"turns": 0, "tokens": 0})}
            for day in range(first, first + days)
        ]

    async def write(self) -> None:
        def add(tx: Transaction) -> None:
            rows = [(*key, spent.turns, spent.tokens) for key, spent in counts.items()]
            for table, statement in (("usage", ADD), ("usage_totals", ADD_TO_TOTAL)):
                tx.connection.executemany(statement, rows)
                tx.execute(f"DELETE FROM {table} WHERE day < :oldest", oldest=today() - DAYS_KEPT)

        async with self._writing:
            counts, self._unwritten = self._unwritten, {}
            try:
                if counts:
                    await asyncio.shield(self._system.write(add))
            except StorageError as error:
                log.error("Usage is not on disk yet: %s", error)
                for key, spent in counts.items():
                    since = self._unwritten.get(key, Spent())
                    self._unwritten[key] = Spent(spent.turns + since.turns, spent.tokens + since.tokens)
                self._writer.request()

    async def close(self) -> None:
        await self.write()
        self._writer.cancel()

    def _take_budgets(self, rows: list[StoredBudget]) -> None:
        self._everyone = next((Budget().changed_by(row) for row in rows if not row.principal_id), Budget())
        self._budgets = {row.principal_id: self._everyone.changed_by(row) for row in rows if row.principal_id}


def today() -> int:
    return int(time.time() // DAY)


def time_to_reset() -> Phrase:
    hours, minutes = divmod(int(-time.time() % DAY) // 60 + 1, 60)
    return (
        Phrase("{hours} h {minutes} min", hours=hours, minutes=minutes)
        if hours
        else Phrase("{minutes} min", minutes=minutes)
    )
