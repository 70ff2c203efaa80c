"""A person's calendars, and their own credential for each tool server. None is ever shown again."""

from dataclasses import dataclass
from typing import Any

from fastapi import Response

from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.spaces.tables import SpaceRole
from emma.features.tools.chat import allowing, asking_again
from emma.features.tools.toolbox import Toolbox, too_high_here, tool_name
from emma.identity.authority import Caller
from emma.web.me import tool_sign_in
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class ToolsPage:
    toolbox: Toolbox

    def section(self) -> Section[Caller]:
        return Section(
            "tools",
            Phrase("Tools"),
            self.page,
            connect=self.connect,
            disconnect=self.disconnect,
            sign_in=self.sign_in,
            allow=self.allow,
            ask=self.ask,
            add_calendar=self.add_calendar,
            give_calendar=self.give_calendar,
            remove_calendar=self.remove_calendar,
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        toolbox, caller = self.toolbox, visit.who
        has_calendars = toolbox.switches.admit(caller, "calendar")
        spaces = await toolbox.calendars.spaces.open_to(caller)
        return {
            "servers": await toolbox.status(caller, visit.say),
            "above": [visit.say(too_high_here(server)) for server in toolbox.above(caller, caller.clearance)],
            "tool_name": tool_name,
            "may_allow": toolbox.switches.admit(caller, "allowing"),
            "has_calendars": has_calendars,
            "calendars": [*await toolbox.calendars.own(caller), *await toolbox.calendars.shared(spaces)],
            "owned": {space.id: space.name for space in spaces if space.seat.role == SpaceRole.OWNER},
            "calendar_is_allowed": "calendar" in await toolbox.allowed(caller),
            "labels": [str(level) for level in Level if level <= caller.clearance],
        }

    async def connect(self, visit: Visit[Caller]) -> Phrase:
        await self.toolbox.connect(visit.who, visit["name"], visit["secret"])
        return Phrase("Connected.")

    async def disconnect(self, visit: Visit[Caller]) -> Phrase:
        await self.toolbox.disconnect(visit.who, visit["name"])
        return Phrase("Your credential is deleted.")

    async def sign_in(self, visit: Visit[Caller]) -> Response:
        return await tool_sign_in.begin(self.toolbox, visit)

    async def allow(self, visit: Visit[Caller]) -> Phrase:
        await self.toolbox.allow(visit.who, visit["name"], for_good=True)
        return allowing(visit["name"])

    async def ask(self, visit: Visit[Caller]) -> Phrase:
        await self.toolbox.allow(visit.who, visit["name"], for_good=False)
        return asking_again(visit["name"])

    async def add_calendar(self, visit: Visit[Caller]) -> str:
        self.toolbox.switches.require(visit.who, "calendar")
        login = visit["address"], visit["user"], visit["password"]
        count = await self.toolbox.calendars.connect(visit.who, Level.of_label(visit["label"]), *login)
        return visit.say.counted("{count} calendar is connected.", "{count} calendars are connected.", count)

    async def give_calendar(self, visit: Visit[Caller]) -> Phrase:
        self.toolbox.switches.require(visit.who, "calendar")
        await self.toolbox.calendars.give(visit.who, visit["id"], visit["space"])
        return Phrase("Everyone in {space} can see that calendar.", space=visit["space"])

    async def remove_calendar(self, visit: Visit[Caller]) -> Phrase:
        await self.toolbox.calendars.disconnect(visit.who, visit["id"])
        return Phrase("It is disconnected, and its password is deleted. Its events are untouched.")
