"""How things stand."""

from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations import audit, channels, knowledge, people, usage
from emma.web.site import Section, Visit

RECENT_ENTRIES = 4


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    services, operator = visit.services, visit.who
    everyone = await people.listing(services, operator)
    return {
        "names": {person["id"]: person["name"] for person in everyone},
        "to_review": len(await knowledge.review(services, operator)),
        "days": await usage.by_day(services, operator),
        "health": await channels.health(services, operator),
        "entries": (await audit.listing(services, operator, RECENT_ENTRIES))[::-1][:RECENT_ENTRIES],
        "has_model": services.model is not None,
    }


section = Section("overview", "Overview", page)
