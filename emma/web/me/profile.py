"""How a person wants to be spoken to."""

from dataclasses import dataclass
from typing import Any

from emma.features.account.profile import ALLOWED_FIELDS, read_profile
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class ProfilePage:
    homes: Homes
    due_list: DueList

    def section(self) -> Section[Caller]:
        return Section("profile", "Profile", self.page, save=self.save)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        return {"profile": await self.homes.of(visit.who).state.read(read_profile), "limits": ALLOWED_FIELDS}

    async def save(self, visit: Visit[Caller]) -> str:
        changes = {name: visit[name].strip() for name in ALLOWED_FIELDS if name in visit.fields}
        await change_profile(self.due_list, self.homes.of(visit.who), changes)
        return "Saved."
