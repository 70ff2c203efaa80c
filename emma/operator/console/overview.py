"""How things stand."""

from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.models.registry import Models
from emma.operator.operations.audit import AuditOperations
from emma.operator.operations.channels import ChannelOperations
from emma.operator.operations.knowledge import KnowledgeOperations
from emma.operator.operations.people import PeopleOperations
from emma.operator.operations.usage import UsageOperations
from emma.web.site import Section, Visit

RECENT_ENTRIES = 4


@dataclass(frozen=True)
class OverviewPage:
    models: Models
    people: PeopleOperations
    knowledge: KnowledgeOperations
    usage: UsageOperations
    channels: ChannelOperations
    audit: AuditOperations

    def section(self) -> Section[Operator]:
        return Section("overview", "Overview", self.page)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        operator = visit.who
        everyone = await self.people.listing(operator)
        return {
            "names": {person["id"]: person["name"] for person in everyone},
            "to_review": len(await self.knowledge.review(operator)),
            "days": await self.usage.by_day(operator),
            "health": await self.channels.health(operator),
            "entries": (await self.audit.listing(operator, RECENT_ENTRIES))[::-1][:RECENT_ENTRIES],
            "has_model": bool(self.models.offered),
        }
