"""Reminders that are still to come."""

from dataclasses import dataclass
from typing import Any

from emma.features.reminders import records
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class RemindersPage:
    homes: Homes

    def section(self) -> Section[Caller]:
        return Section("reminders", "Reminders", self.page, cancel=self.cancel)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        listed = await self.homes.of(visit.who).state.read(records.unfinished)
        return {"reminders": visit.paging.cut(listed), "schedule_of": records.schedule_of}

    async def cancel(self, visit: Visit[Caller]) -> str:
        await records.cancel(self.homes.of(visit.who), visit["id"])
        return "Cancelled."
