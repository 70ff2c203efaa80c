"""A principal's own profile, held to the fields that `profiles/principal.toml` allows."""

import tomllib
import zoneinfo
from collections.abc import Mapping
from datetime import UTC, tzinfo
from functools import cache

from emma.base.errors import Invalid
from emma.base.paths import shipped
from emma.homes.tables.profile import ProfileField
from emma.homes.transaction import HomeTransaction

ALLOWED_FIELDS: dict[str, int] = tomllib.loads((shipped("profiles") / "principal.toml").read_text())


def read_profile(tx: HomeTransaction) -> dict[str, str]:
    return {row.name: row.value for row in tx.find(ProfileField)}


def write_profile(tx: HomeTransaction, changes: Mapping[str, str | None]) -> dict[str, str]:
    """Sets some fields and returns them all. An empty value clears its field."""
    for name, given in changes.items():
        value = (given or "").strip()
        if name not in ALLOWED_FIELDS:
            raise Invalid(f"A profile has only these fields: {', '.join(ALLOWED_FIELDS)}.", param=name)
        if not value:
            tx.delete(ProfileField, name=name)
        elif len(value) > ALLOWED_FIELDS[name]:
            raise Invalid(f"{name} can be at most {ALLOWED_FIELDS[name]} characters long.", param=name)
        else:
            tx.put(ProfileField, name=name, value=_zone_name(value) if name == "timezone" else value)
    return read_profile(tx)


def time_zone(profile: Mapping[str, str]) -> tzinfo:
    """Returns the person's time zone, or UTC until they name it: the server's says nothing about where they are."""
    return zoneinfo.ZoneInfo(profile["timezone"]) if "timezone" in profile else UTC


def _zone_name(name: str) -> str:
    if known := _zone_names().get(name.strip().lower()):
        return known
    raise Invalid("timezone must be a name such as Europe/Oslo or Asia/Taipei.", param="timezone")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}
