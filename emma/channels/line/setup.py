"""What `emma connect line` asks LINE."""

from contextlib import suppress
from pathlib import Path

from emma.channels.channel import ChannelError
from emma.channels.line.api import MessagingApi
from emma.channels.line.settings import LineSettings


async def describe_account(settings: LineSettings) -> str:
    api = MessagingApi(settings)
    try:
        account = await api.call("GET", "info")
        description = f"the account is {account.get('displayName')} ({account.get('basicId')})"
        with suppress(ChannelError):
            if quota := (await api.call("GET", "message/quota")).get("value"):
                description += f", and its plan allows {quota} push messages a month"
        return description
    finally:
        await api.close()


async def check(settings: LineSettings, folder: Path) -> str:
    return await describe_account(settings)
