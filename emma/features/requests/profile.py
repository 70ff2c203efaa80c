"""Language and time zone in plain words, and the exchange that confirms both when a person joins."""

import time
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.account.profile import Profile, read_profile, time_zone, translator_for
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.features.reminders.schedule import shown
from emma.features.requests.acts import AskedProfile
from emma.features.topics import Topics
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.text.languages import LANGUAGES, language_named, likely_language
from emma.text.translations import Translator, translator

# Only ever offered, and only where the install has no zone of its own
LIKELY_ZONES = {"ja": "Asia/Tokyo", "zh-Hant": "Asia/Taipei", "th": "Asia/Bangkok", "nb": "Europe/Oslo"}
WHICH = Phrase("Then tell me your city, your language or both, as in “Tokyo, Japanese”.")
UNKNOWN_PLACE = Phrase(
    "I can't tell the time zone from that. Which large city is near you, or which country are you in?"
)
MOST_ASKINGS = 3


@dataclass(frozen=True)
class ProfileRequests:
    homes: Homes
    topics: Topics
    due_list: DueList

    async def greet(self, caller: Caller, welcome: Phrase, said: str, hint: str) -> str:
        """Welcomes someone who has just joined, and asks about their language and zone unless they have set both."""
        profile = await self.homes.of(caller).state.read(read_profile)
        say = await translator_for(self.homes, caller, likely_language(hint, said, profile.language()))
        if "language" in profile and "timezone" in profile:
            return say(welcome)
        fields = _likely(profile, say.language)
        asked = self.topics.for_newcomer(caller).now
        asked.question, asked.at = AskedProfile(fields), time.time()
        question = say("Is that right? Say yes, or tell me your city or your language.")
        return f"{say(welcome)}\n\n{_described(say, fields)} {question}"

    async def save(self, context: Context, fields: dict[str, str]) -> str:
        profile = await change_profile(self.due_list, context.home, fields)
        say = context.say = translator(profile.language(context.turn.language_hint))
        saved, now = say("Saved."), _likely(profile, say.language) | {"timezone": _zone(profile)}
        return f"{saved} {_described(say, now)}"

    async def ask_again(self, context: Context, asked: AskedProfile, question: Phrase = WHICH) -> str:
        context.topic.now.question = replace(asked, times=asked.times + 1)
        return context.say(question)


def _likely(profile: Profile, hint: str | None) -> dict[str, str]:
    language, zone = profile.language(hint), _zone(profile)
    if zone == "UTC" and "timezone" not in profile:
        zone = LIKELY_ZONES.get(language, zone)
    return {"language": profile.get("language", language), "timezone": zone}


def _zone(profile: Profile) -> str:
    return str(time_zone(profile))


def _described(say: Translator, fields: dict[str, str]) -> str:
    language = LANGUAGES[known][0] if (known := language_named(fields["language"])) else fields["language"]
    zone, now = fields["timezone"], shown(time.time(), ZoneInfo(fields["timezone"]), say)
    return say(
        "Your language is {language}, and your time zone is {zone}, where it is now {now}.",
        language=language,
        zone=zone,
        now=now,
    )
