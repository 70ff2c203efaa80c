"""Sets a channel up in a running Emma. Nothing is saved until its service has accepted the credentials."""

import os
from collections.abc import Mapping
from pkgutil import resolve_name

from pydantic import ValidationError

from emma.base.errors import Invalid, SetupError
from emma.base.settings import save_settings, saved_settings
from emma.channels.channel import ChannelContext, ChannelError
from emma.channels.loading import open_channels, settings_class
from emma.channels.manager import ChannelManager
from emma.channels.settings import ChannelSettings


async def check(name: str, settings: ChannelSettings, context: ChannelContext) -> str:
    """Returns what the service says of the credentials. The channel's `setup.py` asks it."""
    try:
        said: str = await resolve_name(f"emma.channels.{name}.setup:check")(settings, context.folder)
    except ChannelError as error:
        raise SetupError(f"{str(error).partition('. Run')[0].rstrip('.')}.") from None
    return said


async def connect(name: str, values: Mapping[str, str], context: ChannelContext, manager: ChannelManager) -> str:
    """Tests, saves and starts a channel. `values` are fields of its settings, and an empty one is cleared."""
    group = settings_class(name)
    prefix = group.model_config["env_prefix"]
    changes = {f"{prefix}{field.upper()}": value for field, value in values.items()}
    if fixed := [setting for setting, value in changes.items() if os.environ.get(setting) not in (None, "", value)]:
        raise Invalid(f"{', '.join(fixed)} is set in Emma's environment, which outranks this. Change it there.")
    merged = {setting: value for setting, value in (saved_settings(context.folder) | changes).items() if value}
    own = (setting for setting in merged if setting.startswith(prefix) and not os.environ.get(setting))
    try:
        settings = group(**{setting.removeprefix(prefix).lower(): merged[setting] for setting in own})  # type: ignore[arg-type]
    except ValidationError as error:
        raise Invalid(f"{error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    if not settings.is_set_up:
        raise Invalid("Fill in the channel's credentials.")
    context.scanner.add_own_secrets(settings.secrets())
    said = await check(name, settings, context)
    save_settings(context.folder, changes)
    await manager.put(open_channels({name: settings}, context)[name])
    return said
