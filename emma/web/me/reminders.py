"""Reminders that are still to come."""

from typing import Any

from emma.conversations.threads import screened
from emma.homes.clearance import HomeTransaction
from emma.identity.authority import Caller
from emma.memory.screen import screen_of
from emma.reminders import records
from emma.web.site import PAGE_SIZE, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    def read(tx: HomeTransaction) -> list[dict[str, Any]]:
        screen = screen_of(tx)
        return [
            dict(row, text=screened(tx, screen, row["surface"])(row["text"]), schedule=records.schedule_of(row))
            for row in records.unfinished(tx)[visit.offset :][: PAGE_SIZE + 1]
        ]

    return {"reminders": await visit.services.homes.of(visit.who).state.read(read)}


async def cancel(visit: Visit[Caller]) -> str:
    await visit.services.homes.of(visit.who).state.write(lambda tx: records.cancel(tx, visit["id"]), scrub=True)
    return "Cancelled."


section = Section("reminders", "Reminders", page, cancel=cancel)
