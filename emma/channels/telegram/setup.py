"""What `emma connect telegram` asks Telegram."""

from pathlib import Path

from emma.channels.telegram.api import BotApi
from emma.channels.telegram.settings import TelegramSettings
from emma.channels.telegram.updates import User


async def identify_bot(settings: TelegramSettings) -> str:
    """Returns the bot's username, which proves that the token works."""
    api = BotApi(settings)
    try:
        return (await api.get(User, "getMe")).username
    finally:
        await api.close()


async def check(settings: TelegramSettings, folder: Path) -> str:
    return f"the bot is @{await identify_bot(settings)}"
