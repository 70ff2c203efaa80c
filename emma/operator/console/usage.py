"""Usage and budgets."""

from typing import Any

from emma.features.usage.meter import Budget
from emma.identity.authority import Operator
from emma.operator.operations import usage
from emma.web.site import PAGE_SIZE, Section, Visit

DAYS = 30


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    services, operator = visit.services, visit.who
    return {
        "days": await usage.by_day(services, operator, days=DAYS),
        "people": (await usage.listing(services, operator, DAYS))[visit.offset :][: PAGE_SIZE + 1],
        "budget": await usage.budget(services, operator),
    }


async def set_budget(visit: Visit[Operator]) -> str:
    """One person's, or with no id everyone's. Each limit that is filled in is stored, and an empty one taken away."""
    limits = {unit: visit.number(unit) for unit in Budget._fields if visit[unit].strip()}
    await usage.replace_budget(visit.services, visit.who, visit["id"] or None, limits)
    return "The budget is saved."


async def clear_budget(visit: Visit[Operator]) -> str:
    await usage.clear_budget(visit.services, visit.who, visit["id"])
    return "Everyone’s budget holds for them again."


section = Section("usage", "Usage", page, budget=set_budget)
