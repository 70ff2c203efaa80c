"""Language and time zone in plain words, and the exchange that confirms both when a person joins."""

import time
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from emma.features.ability import Context
from emma.features.account.profile import Profile, read_profile, time_zone
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.features.reminders.schedule import shown
from emma.features.requests.acts import AskedProfile
from emma.features.topics import Topics
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.text.languages import LANGUAGES, language_named, languages_of

# Only ever offered, and only where the install has no zone of its own
LIKELY_ZONES = {"ja": "Asia/Tokyo", "zh-Hant": "Asia/Taipei", "th": "Asia/Bangkok", "nb": "Europe/Oslo"}
WHICH = "Then tell me your city, your language or both, as in “Tokyo, Japanese”."


@dataclass(frozen=True)
class ProfileRequests:
    homes: Homes
    topics: Topics
    due_list: DueList

    async def greet(self, caller: Caller, said: str, hint: str) -> str:
        """Returns the question for someone who has just joined, unless their profile answers it already."""
        profile = await self.homes.of(caller).state.read(read_profile)
        if "language" in profile and "timezone" in profile:
            return ""
        fields = _likely(profile, language_named(hint) or ("" if said.isascii() else _written_in(said)))
        asked = self.topics.for_newcomer(caller).now
        asked.question, asked.at = AskedProfile(fields), time.time()
        return f"{_described(fields)} Is that right? Say yes, or tell me your city or your language."

    async def save(self, context: Context, fields: dict[str, str]) -> str:
        profile = await change_profile(self.due_list, context.home, fields)
        return f"Saved. {_described(_likely(profile, context.turn.language_hint) | {'timezone': _zone(profile)})}"

    async def ask_again(self, context: Context, asked: AskedProfile) -> str:
        context.topic.now.question = asked
        return WHICH


def _likely(profile: Profile, hint: str | None) -> dict[str, str]:
    language, zone = profile.language(hint), _zone(profile)
    if zone == "UTC" and "timezone" not in profile:
        zone = LIKELY_ZONES.get(language, zone)
    return {"language": profile.get("language", language), "timezone": zone}


def _zone(profile: Profile) -> str:
    return str(time_zone(profile))


def _written_in(text: str) -> str:
    return "" if (language := languages_of(text)[0]) == "en" else language


def _described(fields: dict[str, str]) -> str:
    language = LANGUAGES[known][0] if (known := language_named(fields["language"])) else fields["language"]
    zone, now = fields["timezone"], shown(time.time(), ZoneInfo(fields["timezone"]))
    return f"Your language is {language}, and your time zone is {zone}, where it is now {now}."
