"""Hands over the notices that wait for a person's next turn, because their chat cannot be written to unasked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from emma.features.reminders import records
from emma.features.reminders.due_list import DueList
from emma.homes.home import Home
from emma.homes.tables.reminders import Notice


@dataclass
class Handover:
    notices: list[Notice] = field(default_factory=list)
    was_said: bool = False  # The turn sets it once the notices are in its reply.

    @property
    def texts(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.text]


@asynccontextmanager
async def handing_over(due_list: DueList, home: Home) -> AsyncIterator[Handover]:
    """Lends a turn the waiting notices. Unless it says them, they go on waiting."""
    caller, handover = home.caller, Handover()
    try:
        async with due_list.lock(caller.principal_id):
            if due_list.may_wait_for(caller):
                handover.notices = await home.state.read(records.waiting)
                due_list.looked(caller)
        yield handover
        if handover.notices and handover.was_said:
            await due_list.change(home, lambda tx: records.delivered(tx, handover.notices))
            handover.notices = []
    finally:
        if handover.notices:
            due_list.look_again(caller.principal_id)
