"""Channel health, and the messages that wait."""

from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations.channels import ChannelOperations
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class ChannelsPage:
    channels: ChannelOperations

    def section(self) -> Section[Operator]:
        return Section("channels", "Channels", self.page, retry=self.retry, discard=self.discard)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        return {
            "health": await self.channels.health(visit.who),
            "deliveries": visit.paging.cut(await self.channels.deliveries(visit.who)),
        }

    async def retry(self, visit: Visit[Operator]) -> str:
        await self.channels.retry(visit.who, [visit["id"]])
        return "The message will be tried again."

    async def discard(self, visit: Visit[Operator]) -> str:
        await self.channels.discard(visit.who, [visit["id"]])
        return "The message is discarded."
