"""Finds each chat channel of the registry in its folder.

For a channel called `name`, `name/settings.py` holds `NameSettings` and `name/channel.py` holds `Name`.
"""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

from emma.channels.channel import AnyChannel, ChannelContext
from emma.channels.settings import ChannelSettings, WebhookRoute
from emma.identity.channel_registry import CHAT_CHANNELS


def load_channel_settings(folder: Path) -> dict[str, ChannelSettings]:
    return {name: settings_class(name).load(folder) for name in CHAT_CHANNELS}


def open_channels(settings: Mapping[str, ChannelSettings], context: ChannelContext) -> dict[str, AnyChannel]:
    """Makes the channels that are set up. The others are not imported, to spare their libraries' memory."""
    return {
        name: resolve_name(f"emma.channels.{name}.channel:{name.capitalize()}")(own, context)
        for name, own in settings.items()
        if own.is_set_up
    }


def webhook_routes() -> dict[str, WebhookRoute]:
    """Returns where each channel's service posts, whether or not the channel is set up."""
    return {name: route for name in CHAT_CHANNELS if (route := settings_class(name).webhook)}


def settings_class(name: str) -> type[ChannelSettings]:
    found: type[ChannelSettings] = resolve_name(f"emma.channels.{name}.settings:{name.capitalize()}Settings")
    return found


async def close_channels(channels: Mapping[str, AnyChannel]) -> None:
    for channel in channels.values():
        await channel.close()
