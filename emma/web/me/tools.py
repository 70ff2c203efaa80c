"""A person's own credential for each tool server. One that has been entered is never shown again."""

from typing import Any

from emma.identity.authority import Caller
from emma.web.site import Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    return {"servers": await visit.services.toolbox.status(visit.who)}


async def connect(visit: Visit[Caller]) -> str:
    await visit.services.toolbox.connect(visit.who, visit["name"], visit["secret"])
    return "Connected."


async def disconnect(visit: Visit[Caller]) -> str:
    await visit.services.toolbox.disconnect(visit.who, visit["name"])
    return "Your credential is deleted."


section = Section("tools", "Tools", page, connect=connect, disconnect=disconnect)
