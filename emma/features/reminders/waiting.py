"""Hands over the notices that wait for a person's next turn, because their chat cannot be written to unasked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from emma.base.phrases import Phrase
from emma.features.account.profile import translator_in
from emma.features.reminders import records
from emma.features.reminders.due_list import DueList
from emma.features.topics import Topic
from emma.homes.home import Home
from emma.homes.tables.reminders import Notice

MORE_WAITING = Phrase("⏰ A reminder is waiting that this model may not read. Send /reminders to get it.")


@dataclass
class Handover:
    notices: list[Notice] = field(default_factory=list)
    of_more: str = ""  # Word of those that this turn's model may not read
    was_said: bool = False  # The turn sets it once the notices are in its reply.

    @property
    def texts(self) -> list[str]:
        return [text for text in (*(notice.text for notice in self.notices), self.of_more) if text]


@asynccontextmanager
async def handing_over(due_list: DueList, home: Home, whole: Home, topic: Topic) -> AsyncIterator[Handover]:
    """Lends a turn the waiting notices. Unless it says them, they go on waiting.

    `whole` is the home without a model's ceiling. What only it shows is left for a command, whose reply no model reads.
    """
    caller, handover = home.caller, Handover()
    try:
        async with due_list.lock(caller.principal_id):
            if due_list.may_wait_for(caller):
                handover.notices = await home.state.read(records.waiting)
                is_held_lower = home.state.scope.surface != whole.state.scope.surface
                if is_held_lower and len(await whole.state.read(records.waiting)) > len(handover.notices):
                    say = await whole.state.read(translator_in)
                    handover.of_more = say(MORE_WAITING)
                due_list.looked(caller)
        if handover.notices:
            topic.now.rang = handover.notices[-1].reminder_id
        yield handover
        if handover.notices and handover.was_said:
            await due_list.change(home, lambda tx: records.delivered(tx, handover.notices))
            handover.notices = []
    finally:
        if handover.notices or handover.of_more:
            due_list.look_again(caller.principal_id)
