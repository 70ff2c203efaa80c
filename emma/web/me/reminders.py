"""Reminders that are still to come."""

from typing import Any

from emma.features.reminders import records
from emma.identity.authority import Caller
from emma.web.site import PAGE_SIZE, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    listed = await visit.services.homes.of(visit.who).state.read(records.unfinished)
    return {"reminders": listed[visit.offset :][: PAGE_SIZE + 1], "schedule_of": records.schedule_of}


async def cancel(visit: Visit[Caller]) -> str:
    await records.cancel(visit.services.homes.of(visit.who), visit["id"])
    return "Cancelled."


section = Section("reminders", "Reminders", page, cancel=cancel)
