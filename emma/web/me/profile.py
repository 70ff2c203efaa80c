"""How a person wants to be spoken to."""

from typing import Any

from emma.features.account.profile import ALLOWED_FIELDS, read_profile
from emma.features.reminders.profile import change_profile
from emma.identity.authority import Caller
from emma.web.site import Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    return {"profile": await visit.services.homes.of(visit.who).state.read(read_profile), "limits": ALLOWED_FIELDS}


async def save(visit: Visit[Caller]) -> str:
    changes = {name: visit[name].strip() for name in ALLOWED_FIELDS if name in visit.fields}
    await change_profile(visit.services.due_list, visit.services.homes.of(visit.who), changes)
    return "Saved."


section = Section("profile", "Profile", page, save=save)
