"""The language and time zone of people who have named none."""

import os
from typing import NamedTuple

from emma.base.errors import SetupError
from emma.base.settings import Settings
from emma.text.languages import LANGUAGES, language_named
from emma.text.zones import zone_named


class InstallLocale(NamedTuple):
    language: str = "en"
    timezone: str = "UTC"


def install_locale(settings: Settings) -> InstallLocale:
    """Returns what the settings say, or else the machine's own."""
    of_machine = os.environ.get("LC_ALL") or os.environ.get("LANG")
    language = language_named(settings.language) if settings.language else language_named(of_machine) or "en"
    zone = zone_named(settings.timezone) if settings.timezone else _zone_of_machine()
    if language is None:
        raise SetupError(f"EMMA_LANGUAGE must be one of {', '.join(LANGUAGES)}.")
    if zone is None:
        raise SetupError("EMMA_TIMEZONE must be a zone or a city, such as Europe/Oslo or Tokyo.")
    return InstallLocale(language, "UTC" if zone == "Etc/UTC" else zone)


def _zone_of_machine() -> str:
    from zoneinfo import ZoneInfo

    from tzlocal import get_localzone_name

    try:
        return ZoneInfo(get_localzone_name() or "UTC").key
    except (LookupError, ValueError, OSError):
        return "UTC"
