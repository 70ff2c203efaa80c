"""A person's own credential for each tool server. One that has been entered is never shown again."""

from dataclasses import dataclass
from typing import Any

from emma.features.tools.toolbox import Toolbox
from emma.identity.authority import Caller
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class ToolsPage:
    toolbox: Toolbox

    def section(self) -> Section[Caller]:
        return Section("tools", "Tools", self.page, connect=self.connect, disconnect=self.disconnect)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        return {"servers": await self.toolbox.status(visit.who)}

    async def connect(self, visit: Visit[Caller]) -> str:
        await self.toolbox.connect(visit.who, visit["name"], visit["secret"])
        return "Connected."

    async def disconnect(self, visit: Visit[Caller]) -> str:
        await self.toolbox.disconnect(visit.who, visit["name"])
        return "Your credential is deleted."
