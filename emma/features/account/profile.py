"""A principal's own profile, held to the fields that `profiles/principal.toml` allows."""

import tomllib
import zoneinfo
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, tzinfo

from emma.base.errors import Invalid, StorageError
from emma.base.paths import shipped
from emma.base.phrases import Phrase
from emma.homes.homes import Homes
from emma.homes.tables.profile import ProfileField
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.text.install_locale import InstallLocale
from emma.text.languages import language_named
from emma.text.translations import Translator, translator
from emma.text.zones import zone_named

ALLOWED_FIELDS: dict[str, int] = tomllib.loads((shipped("profiles") / "principal.toml").read_text())
HINTED = "language_hint"  # Kept among the fields, so that one query reads both


class Profile(dict[str, str]):
    """The fields that a person has set, and what stands in for the language and zone until they do."""

    install = InstallLocale()
    hinted: str | None = None  # The last hint, for what is said when none is at hand

    def language(self, hint: str | None = None) -> str:
        return language_named(self.get("language")) or language_named(hint) or self.hinted or self.install.language


def read_profile(tx: HomeTransaction) -> Profile:
    profile = Profile({row.name: row.value for row in tx.find(ProfileField)})
    profile.install, profile.hinted = tx.scope.locale, language_named(profile.pop(HINTED, None))
    return profile


def translator_in(tx: HomeTransaction) -> Translator:
    """Returns the translator for what is written outside a turn, such as a reminder that rings."""
    return translator(read_profile(tx).language())


def keep_language(tx: HomeTransaction, language: str) -> None:
    """Keeps a turn's language for later messages, where they would otherwise be in another."""
    profile = read_profile(tx)
    if profile.language(language) != profile.language():
        tx.put(ProfileField, name=HINTED, value=language)


async def translator_for(homes: Homes, caller: Caller, hint: str = "") -> Translator:
    """Returns the caller's translator, and keeps a new hint. Where others read the reply, their home is not asked."""
    language = language_named(hint) or homes.locale.language
    if caller.is_direct:
        with suppress(StorageError):  # That has to be said in some language too.
            store = homes.of(caller).state
            profile = await store.read(read_profile)
            if (language := profile.language(hint)) != profile.language():
                await store.write(lambda tx: keep_language(tx, language))
    return translator(language)


def write_profile(tx: HomeTransaction, changes: Mapping[str, str | None]) -> Profile:
    """Sets some fields and returns them all. An empty value clears its field."""
    for name, given in changes.items():
        value = (given or "").strip()
        if name not in ALLOWED_FIELDS:
            raise Invalid(
                Phrase("A profile has only these fields: {fields}.", fields=", ".join(ALLOWED_FIELDS)), param=name
            )
        if not value:
            tx.delete(ProfileField, name=name)
        elif len(value) > ALLOWED_FIELDS[name]:
            raise Invalid(
                Phrase("{name} can be at most {most} characters long.", name=name, most=ALLOWED_FIELDS[name]),
                param=name,
            )
        else:
            tx.put(ProfileField, name=name, value=_zone_name(value) if name == "timezone" else value)
    return read_profile(tx)


def time_zone(profile: Mapping[str, str]) -> tzinfo:
    """Returns the person's time zone, or the install's until they name it."""
    if "timezone" in profile:
        return zoneinfo.ZoneInfo(profile["timezone"])
    name = profile.install.timezone if isinstance(profile, Profile) else "UTC"
    return UTC if name == "UTC" else zoneinfo.ZoneInfo(name)


def _zone_name(name: str) -> str:
    if known := zone_named(name):
        return known
    raise Invalid(Phrase("timezone must be a zone or a city, such as Europe/Oslo or Taipei."), param="timezone")
