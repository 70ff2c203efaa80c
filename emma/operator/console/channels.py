"""Channel health, and the messages that wait."""

from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations import channels
from emma.web.site import PAGE_SIZE, Section, Visit


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    return {
        "health": await channels.health(visit.services, visit.who),
        "deliveries": (await channels.deliveries(visit.services, visit.who))[visit.offset :][: PAGE_SIZE + 1],
    }


async def retry(visit: Visit[Operator]) -> str:
    await channels.retry(visit.services, visit.who, [visit["id"]])
    return "The message will be tried again."


async def discard(visit: Visit[Operator]) -> str:
    await channels.discard(visit.services, visit.who, [visit["id"]])
    return "The message is discarded."


section = Section("channels", "Channels", page, retry=retry, discard=discard)
