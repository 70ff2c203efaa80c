"""Reminders that are still to come, and the account that they are sent to."""

from dataclasses import dataclass
from typing import Any

from emma.base.phrases import Phrase
from emma.features.reminders import changes, records
from emma.features.reminders.due_list import DueList
from emma.features.reminders.phones import Phones
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class RemindersPage:
    homes: Homes
    due_list: DueList
    phones: Phones

    def section(self) -> Section[Caller]:
        actions = {"cancel": self.cancel, "move": self.move, "done": self.finish, "send": self.send_to}
        return Section("reminders", Phrase("Reminders"), self.page, **actions)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        store, principal_id = self.homes.of(visit.who).state, visit.who.principal_id
        phone = await self.phones.of(principal_id, store)
        return {
            "reminders": visit.paging.cut(await store.read(records.unfinished)),
            "schedule_of": records.schedule_of,
            "phone": phone and phone.channel,
            "apps": list(dict.fromkeys(account.channel for account in await self.phones.accounts(principal_id))),
        }

    async def cancel(self, visit: Visit[Caller]) -> str:
        await records.cancel(self.homes.of(visit.who), visit["id"])
        return visit.say("Cancelled.")

    async def move(self, visit: Visit[Caller]) -> str:
        await self.due_list.change(self.homes.of(visit.who), lambda tx: changes.move(tx, visit["id"], visit["when"]))
        return visit.say("Moved.")

    async def finish(self, visit: Visit[Caller]) -> str:
        await self.due_list.change(self.homes.of(visit.who), lambda tx: changes.finish(tx, visit["id"], has_rung=False))
        return visit.say("Marked done.")

    async def send_to(self, visit: Visit[Caller]) -> str:
        await self.phones.choose(visit.who.principal_id, self.homes.of(visit.who).state, visit["channel"])
        return visit.say("Saved.")
