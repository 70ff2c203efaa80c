"""Usage and budgets."""

from dataclasses import dataclass
from typing import Any

from emma.features.usage.meter import Budget
from emma.identity.authority import Operator
from emma.operator.operations.usage import UsageOperations
from emma.web.site import Section, Visit

DAYS = 30


@dataclass(frozen=True)
class UsagePage:
    usage: UsageOperations

    def section(self) -> Section[Operator]:
        return Section("usage", "Usage", self.page, budget=self.set_budget)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        operator = visit.who
        return {
            "days": await self.usage.by_day(operator, days=DAYS),
            "people": visit.paging.cut(await self.usage.listing(operator, DAYS)),
            "budget": await self._everyones(visit),
        }

    async def set_budget(self, visit: Visit[Operator]) -> str:
        """Saves one person's budget, or with no id everyone's. A limit that is left empty is taken away."""
        limits = {unit: visit.number(unit) for unit in Budget._fields if visit[unit].strip()}
        if visit["id"]:
            visit.require_unchanged(await self.usage.own_budget(visit.who, visit["id"]))
        else:
            visit.require_unchanged(await self._everyones(visit))
        await self.usage.replace_budget(visit.who, visit["id"] or None, limits)
        return "The budget is saved."

    async def clear_budget(self, visit: Visit[Operator]) -> str:
        await self.usage.clear_budget(visit.who, visit["id"])
        return "Everyone’s budget holds for them again."

    async def _everyones(self, visit: Visit[Operator]) -> dict[str, int | None]:
        return {unit: limit or None for unit, limit in (await self.usage.budget(visit.who)).items()}
