"""Budgets, and how much people use. Counts say nothing of what was said."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import Invalid
from emma.features.usage.meter import DAYS_KEPT, Budget, Meter, today
from emma.features.usage.tables import StoredBudget
from emma.identity import people
from emma.identity.authority import Operator

MAX_LIMIT = 10**15

BY_PERSON = """
    SELECT id, name, coalesce(sum(turns), 0) AS turns, coalesce(sum(tokens), 0) AS tokens
    FROM principals LEFT JOIN usage ON principal_id = id AND day > :before
    GROUP BY id ORDER BY tokens DESC, folded_name
"""
FORGET_BUDGET = "DELETE FROM budgets WHERE principal_id IS :id RETURNING *"


@dataclass(frozen=True)
class UsageOperations:
    """Sets budgets, and reports usage."""

    system: Database
    meter: Meter

    async def set_budget(
        self,
        operator: Operator,
        name: str | None = None,
        turns: int | None = None,
        tokens: int | None = None,
        at_once: int | None = None,
    ) -> None:
        """Sets one person's limits, or with no name everyone's. One that is not given stays, and 0 lifts one."""
        given = {"turns": turns, "tokens": tokens, "at_once": at_once}
        limits = {unit: limit for unit, limit in given.items() if limit is not None}
        if not limits:
            raise Invalid("Give a limit of turns a day, tokens a day or turns at once.")
        await self._store(operator, name, limits)

    async def replace_budget(self, operator: Operator, name: str | None, limits: dict[str, int]) -> None:
        """Sets a budget as `set_budget` does, but takes away each limit that is not given."""
        await self._store(operator, name, dict.fromkeys(Budget._fields) | limits)

    async def clear_budget(self, operator: Operator, name: str | None = None) -> None:
        """Puts a person back on everyone's budget or, with no name, lifts that one."""

        def change(tx: Transaction) -> None:
            principal_id = _principal_id(tx, name)
            tx.row(FORGET_BUDGET, id=principal_id)
            audit.record(tx, operator.name, "usage.clear_budget", principal=principal_id)

        await self.meter.change_budgets(change)

    async def budget(self, operator: Operator, name: str | None = None) -> dict[str, int]:
        """Returns the limits that hold for a person, or for everyone who has none of their own. 0 means none."""
        return self.meter.budget(await self.system.read(lambda tx: _principal_id(tx, name)))._asdict()

    async def own_budget(self, operator: Operator, name: str) -> dict[str, int | None]:
        """Returns a person's own limits, with None for each that follows everyone's."""
        row = await self.system.read(lambda tx: tx.get(StoredBudget, principal_id=_principal_id(tx, name)))
        return {unit: getattr(row, unit) if row else None for unit in Budget._fields}

    async def listing(self, operator: Operator, days: int = 1) -> list[dict[str, Any]]:
        """Lists each person's use over the last days, the heaviest first, with their budget."""
        before = today() - _checked(days)
        await self.meter.write()
        rows = await self.system.read(lambda tx: tx.rows(BY_PERSON, before=before))
        own = {row.principal_id for row in await self.system.read(lambda tx: tx.find(StoredBudget))}
        return [
            {**dict(row), "budget": self.meter.budget(row["id"])._asdict(), "own_budget": row["id"] in own}
            for row in rows
        ]

    async def by_day(self, operator: Operator, name: str | None = None, days: int = 30) -> list[dict[str, Any]]:
        """Lists the `day`, `turns` and `tokens` of a person or of everyone, oldest first, with no day left out."""
        principal_id = await self.system.read(lambda tx: _principal_id(tx, name))
        return await self.meter.by_day(principal_id, _checked(days))

    async def _store(self, operator: Operator, name: str | None, limits: Mapping[str, int | None]) -> None:
        if not all(0 <= (limit or 0) <= MAX_LIMIT for limit in limits.values()):
            raise Invalid(f"A limit is a whole number from 1 to {MAX_LIMIT:,}, or 0 for none.")

        def change(tx: Transaction) -> None:
            principal_id = _principal_id(tx, name)
            before = tx.row(FORGET_BUDGET, id=principal_id)
            after = {unit: before[unit] if before else None for unit in Budget._fields} | dict(limits)
            if any(limit is not None for limit in after.values()):
                tx.insert(StoredBudget, principal_id=principal_id, **after)
            audit.record(tx, operator.name, "usage.set_budget", principal=principal_id, **limits)

        await self.meter.change_budgets(change)


def _principal_id(tx: Transaction, name: str | None) -> str | None:
    return None if name is None else str(people.named(tx, name).id)


def _checked(days: int) -> int:
    if not 1 <= days <= DAYS_KEPT:
        raise Invalid(f"Usage is kept for {DAYS_KEPT} days, so ask for 1 to {DAYS_KEPT}.")
    return days
