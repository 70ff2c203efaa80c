"""The language and the time zone in which a page is written."""

from datetime import datetime, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from fastapi import Request

from emma.base.errors import StorageError
from emma.features.account.profile import read_profile, time_zone
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.text.languages import language_named
from emma.text.translations import Translator, translator
from emma.web.origins import app_of


class PageLocale(NamedTuple):
    say: Translator
    zone: tzinfo

    def moment(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone)


def language_hint(request: Request) -> str:
    return request.headers.get("accept-language", "")


def visitors_locale(request: Request) -> PageLocale:
    """Returns the locale for someone whose profile is not known: their browser's language, or else the install's."""
    app = app_of(request)
    language = "en" if app.is_english else language_named(language_hint(request)) or app.locale.language
    return PageLocale(translator(language), ZoneInfo(app.locale.timezone))


async def own_locale(homes: Homes, request: Request, caller: Caller) -> PageLocale:
    try:
        profile = await homes.of(caller).state.read(read_profile)
    except StorageError:  # The page that says so has to be written too.
        return visitors_locale(request)
    return PageLocale(translator(profile.language(language_hint(request))), time_zone(profile))
