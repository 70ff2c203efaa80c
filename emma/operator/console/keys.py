"""Keys, gateways and clearances."""

from dataclasses import dataclass
from typing import Any

from emma.identity.accounts import CHANNELS
from emma.identity.authority import Operator
from emma.identity.clearances import DEFAULT_CLEARANCES
from emma.operator.operations.keys import KeyOperations
from emma.web.site import Feedback, Section, Visit


@dataclass(frozen=True)
class KeysPage:
    keys: KeyOperations

    def section(self) -> Section[Operator]:
        return Section(
            "keys", "Access", self.page, gateway=self.add_gateway, revoke=self.revoke, clearance=self.set_clearance
        )

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        return {
            "keys": visit.paging.cut((await self.keys.listing(visit.who))[::-1]),
            "clearances": await self.keys.clearances(visit.who),
            "capped": await self.keys.capped_channels(visit.who),
            "defaults": DEFAULT_CLEARANCES,
            "channels": CHANNELS,
        }

    async def add_gateway(self, visit: Visit[Operator]) -> Feedback:
        key = await self.keys.add_gateway(visit.who, visit["name"], [name for name in CHANNELS if visit[name]])
        return Feedback("Here is the gateway's key. It is shown only this once.", secret=key)

    async def revoke(self, visit: Visit[Operator]) -> str:
        await self.keys.revoke(visit.who, visit["id"])
        return "The key is revoked."

    async def set_clearance(self, visit: Visit[Operator]) -> str:
        await self.keys.set_clearance(visit.who, visit["target"], visit["level"])
        if visit["level"] == "default":
            return "The clearance is back to its default."
        return f"The clearance is now {visit['level']}. Choosing the default undoes that."
