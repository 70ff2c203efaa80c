"""Usage and budgets."""

from typing import Any

from emma.admin import usage
from emma.identity.authority import Operator
from emma.usage.meter import Budget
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
    """One person's, or with no id everyone's. Only the limits that were changed become the person's own."""
    whose = visit["id"] or None
    before = await usage.budget(visit.services, visit.who, whose)
    changed = {unit: limit for unit in Budget._fields if (limit := visit.number(unit, 0)) != before[unit]}
    if changed:
        await usage.set_budget(visit.services, visit.who, whose, **changed)
    return "The budget is saved."


async def clear_budget(visit: Visit[Operator]) -> str:
    await usage.clear_budget(visit.services, visit.who, visit["id"])
    return "Everyone’s budget holds for them again."


section = Section("usage", "Usage", page, budget=set_budget)
