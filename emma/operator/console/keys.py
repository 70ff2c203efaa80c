"""Keys, gateways and clearances."""

from typing import Any

from emma.identity.accounts import CHANNELS
from emma.identity.authority import Operator
from emma.operator.operations import keys
from emma.web.site import PAGE_SIZE, Feedback, Section, Visit


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    return {
        "keys": (await keys.listing(visit.services, visit.who))[::-1][visit.offset :][: PAGE_SIZE + 1],
        "clearances": await keys.clearances(visit.services, visit.who),
        "channels": CHANNELS,
    }


async def add_gateway(visit: Visit[Operator]) -> Feedback:
    key = await keys.add_gateway(visit.services, visit.who, visit["name"], [name for name in CHANNELS if visit[name]])
    return Feedback("Here is the gateway's key. It is shown only this once.", secret=key)


async def revoke(visit: Visit[Operator]) -> str:
    await keys.revoke(visit.services, visit.who, visit["id"])
    return "The key is revoked."


async def set_clearance(visit: Visit[Operator]) -> str:
    await keys.set_clearance(visit.services, visit.who, visit["target"], visit["level"])
    return f"The clearance is now {visit['level']}."


section = Section("keys", "Access", page, gateway=add_gateway, revoke=revoke, clearance=set_clearance)
