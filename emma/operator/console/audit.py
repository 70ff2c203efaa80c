"""The audit log."""

from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations.audit import AuditOperations
from emma.operator.operations.people import PeopleOperations
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class AuditPage:
    audit: AuditOperations
    people: PeopleOperations

    def section(self) -> Section[Operator]:
        return Section("audit", "Audit log", self.page, verify=self.verify)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        entries = await self.audit.listing(visit.who, visit.paging.rows_needed)
        return {
            "entries": visit.paging.cut(entries[::-1]),
            "names": {person["id"]: person["name"] for person in await self.people.listing(visit.who)},
        }

    async def verify(self, visit: Visit[Operator]) -> str:
        chain = await self.audit.verify(visit.who)
        return f"The chain is whole: {chain['entries']:,} entries, ending in {chain['hash'][:16]}."
