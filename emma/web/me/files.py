"""Downloads."""

from typing import Any

from emma.identity.authority import Caller
from emma.web.site import PAGE_SIZE, Feedback, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    files = await visit.services.downloads.listing(visit.services.homes.of(visit.who))
    return {"files": files[visit.offset :][: PAGE_SIZE + 1]}


async def publish(visit: Visit[Caller]) -> Feedback:
    file = await visit.services.downloads.publish(visit.services.homes.of(visit.who), visit["id"])
    return Feedback("Anyone who has this link can open the file until it expires.", secret=file.url)


async def revoke(visit: Visit[Caller]) -> str:
    await visit.services.downloads.revoke(visit.services.homes.of(visit.who), visit["id"])
    return "The file is gone, and its links no longer open."


section = Section("files", "Files", page, publish=publish, revoke=revoke)
