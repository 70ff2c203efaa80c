"""People, their accounts and their invitations."""

from dataclasses import dataclass
from typing import Any

from emma.base.errors import Invalid, NotFound
from emma.identity.accounts import CHANNELS
from emma.identity.authority import Operator
from emma.operator.console.usage import UsagePage
from emma.operator.operations.channels import ChannelOperations
from emma.operator.operations.data import DataOperations
from emma.operator.operations.keys import KeyOperations
from emma.operator.operations.people import PeopleOperations
from emma.operator.operations.usage import UsageOperations
from emma.web.site import Feedback, Section, Visit


@dataclass(frozen=True)
class PeoplePage:
    people: PeopleOperations
    channels: ChannelOperations
    keys: KeyOperations
    usage: UsageOperations
    data: DataOperations
    usage_page: UsagePage

    def section(self) -> Section[Operator]:
        return Section(
            "people",
            "People",
            self.page,
            add=self.add,
            invite=self.invite,
            uninvite=self.uninvite,
            key=self.add_key,
            bind=self.bind,
            unbind=self.unbind,
            role=self.set_role,
            rename=self.rename,
            suspend=self.suspend,
            resume=self.resume,
            budget=self.usage_page.set_budget,
            usual_budget=self.usage_page.clear_budget,
            erase=self.erase,
        )

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        everyone = await self.people.listing(visit.who)
        invited = {row["id"]: row for row in await self.people.open_invitations(visit.who)}
        if not visit["id"]:
            found = [person for person in everyone if visit["q"].strip().casefold() in person["name"].casefold()]
            return {
                "person": None,
                "people": visit.paging.cut(found),
                "total": len(everyone),
                "invited": invited,
            }
        person = next((person for person in everyone if person["id"] == visit["id"]), None)
        if person is None:
            raise NotFound("That person is not here any more.")
        return {
            "person": person,
            "channels": CHANNELS,
            "invited": invited,
            "budget": await self.usage.own_budget(visit.who, visit["id"]),
            "usual_budget": await self.usage.budget(visit.who),
        }

    async def add(self, visit: Visit[Operator]) -> Feedback:
        (principal_id,) = await self.people.add(visit.who, [visit["name"]])
        return Feedback("Added. Invite them, or bind an account.", to=f"people?id={principal_id}")

    async def invite(self, visit: Visit[Operator]) -> Feedback:
        code = await self.people.invite(visit.who, visit["id"])
        where = "a browser" if self.channels.context.settings.public_url else "a browser on this machine"
        links = {f"Join in {where}": await self.channels.browser_link(visit.who, code)}
        if telegram := await self.channels.invitation_link(visit.who, code):
            links["Join on Telegram"] = telegram
        return Feedback(
            "Within 7 days, they open a link below, or send this code to Emma in a direct chat. "
            "It works once, and ends any earlier one.",
            secret=code,
            links=links,
        )

    async def uninvite(self, visit: Visit[Operator]) -> str:
        await self.people.uninvite(visit.who, visit["id"])
        return "The invitation is cancelled. Its code no longer works."

    async def add_key(self, visit: Visit[Operator]) -> Feedback:
        (key,) = await self.keys.add(visit.who, [visit["id"]], visit["clearance"] or None, visit["key_name"].strip())
        return Feedback("Here is the new key. It is shown only this once.", secret=key)

    async def bind(self, visit: Visit[Operator]) -> str:
        await self.people.bind(visit.who, visit["id"], visit["channel"], visit["subject"])
        return "The account is bound, with its channel's clearance."

    async def unbind(self, visit: Visit[Operator]) -> str:
        await self.people.unbind(visit.who, visit["id"], visit["channel"], visit["subject"])
        return "The account no longer opens this home."

    async def set_role(self, visit: Visit[Operator]) -> str:
        await self.people.set_role(visit.who, visit["id"], visit["role"])
        return "The role is changed."

    async def rename(self, visit: Visit[Operator]) -> str:
        await self.people.rename(visit.who, visit["id"], visit["name"])
        return "The name is changed."

    async def suspend(self, visit: Visit[Operator]) -> str:
        await self.people.suspend(visit.who, visit["id"])
        return "Suspended. Their data is kept."

    async def resume(self, visit: Visit[Operator]) -> str:
        await self.people.resume(visit.who, visit["id"])
        return "They can talk to Emma again."

    async def erase(self, visit: Visit[Operator]) -> Feedback:
        if visit["word"].strip().lower() != "erase":
            raise Invalid("Nothing was erased. Type “erase” to confirm.")
        await self.data.erase(visit.who, visit["id"], keep_shared := bool(visit["keep_shared"]))
        but = ", except what they put in spaces" * keep_shared
        return Feedback(f"They and all their data are erased{but}.", to="people")
