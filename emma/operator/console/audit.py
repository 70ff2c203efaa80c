"""The audit log."""

from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations import audit, people
from emma.web.site import PAGE_SIZE, Section, Visit


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    entries = await audit.listing(visit.services, visit.who, visit.offset + PAGE_SIZE + 1)
    return {
        "entries": entries[::-1][visit.offset :][: PAGE_SIZE + 1],
        "names": {person["id"]: person["name"] for person in await people.listing(visit.services, visit.who)},
    }


async def verify(visit: Visit[Operator]) -> str:
    chain = await audit.verify(visit.services, visit.who)
    return f"The chain is whole: {chain['entries']:,} entries, ending in {chain['hash'][:16]}."


section = Section("audit", "Audit log", page, verify=verify)
