"""How things stand."""

from typing import Any

from emma.admin import audit, channels, keys, people
from emma.identity.authority import Operator
from emma.web.site import Section, Visit

RECENT_ENTRIES = 5


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    services, operator = visit.services, visit.who
    everyone = await people.listing(services, operator)
    return {
        "names": {person["id"]: person["name"] for person in everyone},
        "keys": len(await keys.listing(services, operator)),
        "health": await channels.health(services, operator),
        "entries": (await audit.listing(services, operator, RECENT_ENTRIES))[::-1][:RECENT_ENTRIES],
        "model": services.model and services.model.settings,
    }


section = Section("overview", "Overview", page)
