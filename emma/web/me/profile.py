"""How a person wants to be spoken to."""

from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from emma.base.phrases import Phrase
from emma.features.account.profile import ALLOWED_FIELDS, read_profile
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.text.languages import LANGUAGES
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class ProfilePage:
    homes: Homes
    due_list: DueList

    def section(self) -> Section[Caller]:
        return Section("profile", Phrase("Profile"), self.page, save=self.save)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        profile = await self.homes.of(visit.who).state.read(read_profile)
        return {
            "profile": {name: profile.get(name, "") for name in ALLOWED_FIELDS},
            "suggestions": {"language": [names[0] for names in LANGUAGES.values()], "timezone": _zones()},
        }

    async def save(self, visit: Visit[Caller]) -> Phrase:
        home = self.homes.of(visit.who)
        stored = await home.state.read(read_profile)
        visit.require_unchanged({name: stored.get(name) for name in ALLOWED_FIELDS})
        await change_profile(
            self.due_list, home, {name: visit[name] for name in ALLOWED_FIELDS if name in visit.fields}
        )
        return Phrase("Saved.")  # Said on the next page, whose language may just have changed


@cache
def _zones() -> list[str]:
    return sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
