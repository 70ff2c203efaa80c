"""How things stand, and what is left to set up."""

from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.operator.console.models import ModelsPage
from emma.operator.operations.audit import AuditOperations
from emma.operator.operations.backups import BackupOperations
from emma.operator.operations.channels import ChannelOperations
from emma.operator.operations.knowledge import KnowledgeOperations
from emma.operator.operations.people import PeopleOperations
from emma.operator.operations.usage import UsageOperations
from emma.web.site import Feedback, Section, Visit

RECENT_ENTRIES = 4


@dataclass(frozen=True)
class OverviewPage:
    models_page: ModelsPage
    people: PeopleOperations
    knowledge: KnowledgeOperations
    usage: UsageOperations
    channels: ChannelOperations
    audit: AuditOperations
    backups: BackupOperations
    public_url: str | None

    def section(self) -> Section[Operator]:
        return Section("overview", "Overview", self.page, back_up=self.back_up)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        operator = visit.who
        everyone, health = await self.people.listing(operator), await self.channels.health(operator)
        backups = await self.backups.status(operator)
        return {
            "names": {person["id"]: person["name"] for person in everyone},
            "to_review": len(await self.knowledge.review(operator)),
            "days": await self.usage.by_day(operator),
            "health": health,
            "undelivered": sum(channel["undelivered"] for channel in health),
            "entries": (await self.audit.listing(operator, RECENT_ENTRIES))[::-1][:RECENT_ENTRIES],
            "failures": self.models_page.failures(),
            "backups": backups,
            "set_up": {
                "model": bool(self.models_page.models.offered),
                "people": any(person["bindings"] for person in everyone),
                "backups": backups["state"] != "off",
                "address": self.public_url is not None,
                "channel": any(channel["status"] != "off" for channel in health),
            },
        }

    async def back_up(self, visit: Visit[Operator]) -> Feedback:
        written = await self.backups.add_to_rotation(visit.who)
        if written["left_out"]:
            return Feedback("The backup lacks what is damaged.", failed=True, quoted=written["left_out"])
        return Feedback(f"Backed up to {written['path']}.")
