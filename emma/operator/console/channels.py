"""Connecting channels, their health, and the messages that wait."""

from dataclasses import dataclass
from typing import Any

from emma.channels.line.settings import WEBHOOK_PATH
from emma.identity.authority import Operator
from emma.operator.operations.channels import ChannelOperations
from emma.web.site import Section, Visit

# A password takes the place of a login by OAuth.
EMAIL_FIELDS = ("address", "provider", "imap_host", "imap_port", "smtp_host", "smtp_port", "user", "password")
FIELDS = {"telegram": ("token",), "line": ("secret", "token"), "email": (*EMAIL_FIELDS, "oauth_refresh_token")}


@dataclass(frozen=True)
class ChannelsPage:
    channels: ChannelOperations

    def section(self) -> Section[Operator]:
        actions = {"retry": self.retry, "discard": self.discard, "connect": self.connect, "test": self.test}
        return Section("channels", "Channels", self.page, **actions)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        public_url = self.channels.context.settings.public_url
        return {
            "health": await self.channels.health(visit.who),
            "deliveries": visit.paging.cut(await self.channels.deliveries(visit.who)),
            "line_webhook": public_url and public_url + WEBHOOK_PATH,
        }

    async def connect(self, visit: Visit[Operator]) -> str:
        values = {field: visit[field].strip() for field in FIELDS.get(visit["channel"], ())}
        return f"It works, and is running: {await self.channels.connect(visit.who, visit['channel'], values)}."

    async def test(self, visit: Visit[Operator]) -> str:
        return f"The credentials work: {await self.channels.test(visit.who, visit['channel'])}."

    async def retry(self, visit: Visit[Operator]) -> str:
        await self.channels.retry(visit.who, [visit["id"]])
        return "The message is being tried again."

    async def discard(self, visit: Visit[Operator]) -> str:
        await self.channels.discard(visit.who, [visit["id"]])
        return "The message is discarded."
