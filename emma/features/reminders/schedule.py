"""When a reminder is due, from the words that people, models and job clients use for it."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from cronsim import CronSim, CronSimError
from msgspec import Struct

from emma.base.durations import DAY
from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.reminders.spoken import timetable
from emma.text.languages import languages_of
from emma.text.sentences import moment_phrase
from emma.text.times.finding import find_time, minding_waking, read_time
from emma.text.times.when import When
from emma.text.translations import Translator

UNCLEAR = Phrase(
    "I can't tell when that is. Say when as in `in 20 minutes`, `tomorrow morning`, `friday 6pm`,"
    " `May 17 08:30`, `every 2h`, `daily 08:00`, `every second Friday` or with a cron expression."
)
SHORTEST_INTERVAL = 60
LONGEST_WAIT = 100 * 365 * DAY
MAX_LENGTH = 100
MAX_WORDS = 12

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_SETS = {"day": "*", "daily": "*", "weekday": "1-5", "weekdays": "1-5", "weekend": "6,7", "weekends": "6,7"}
UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600, "m": 60, "s": 1}

AMOUNT = r"(\d{1,9}(?:\.\d{1,3})?|an? ) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
DURATION = re.compile(rf"{AMOUNT}(?:(?: and | |){AMOUNT})*")
CLOCK = re.compile(r"(?:^| )(at )?(\d{1,2})(?:[:.](\d\d)(?::00)?)? ?([ap]m)?(?: |$)")
BARE_HOUR = re.compile(r"(?<![^ ])at [1-6](?![^ ]| [ap]m\b)", re.IGNORECASE)  # Read as people mean it, not as 24-hour
CRON = re.compile(r"[\d*][^ :]* [\d*][^ :]*(?: [^ :]+){3}")


class Schedule(Struct, frozen=True, omit_defaults=True):
    kind: Literal["once", "interval", "cron"]
    expr: str  # An ISO time, which without an offset is on the person's own clock; seconds; or five cron fields
    display: str
    start: str = ""  # On the person's own clock: the first firing of "every second Friday"

    @property
    def follows_clock(self) -> bool:
        """Whether it names a time of day, and so moves with the person's time zone."""
        if self.kind == "once":
            return not datetime.fromisoformat(self.expr).tzinfo
        return self.kind == "cron" or bool(self.start)

    def first(self, now: float, zone: tzinfo) -> float | None:
        if self.kind != "once":
            start = datetime.fromisoformat(self.start).replace(tzinfo=zone).timestamp() if self.start else now
            return start if start > now else self.following(start, now, zone)
        moment = datetime.fromisoformat(self.expr)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()

    def following(self, last: float, now: float, zone: tzinfo) -> float | None:
        """Returns the first time after `now`. Those that were missed since `last` are not made up one by one."""
        if self.kind == "once":
            return None
        if self.kind == "cron":
            moments = CronSim(self.expr, datetime.fromtimestamp(now, zone))
            # In the hour that a clock change repeats, the next time on the clock can lie in the past.
            return next((moment.timestamp() for moment in moments if moment.timestamp() > now), None)
        step = int(self.expr)
        steps = max(1, int((now - last) // step))
        while (moment := _later(last, steps * step, zone)) <= now:
            steps += 1
        return moment


def parse(words: str | Schedule, now: float, zone: tzinfo) -> Schedule:
    """Reads the fixed forms that programs send, or else a time as people say it."""
    schedule = words if isinstance(words, Schedule) else _read(words, now, zone)
    if isinstance(words, str) and len(words) <= MAX_LENGTH and (not schedule or BARE_HOUR.search(words)):
        schedule = spoken(when, words, now, zone) if (when := read_time(words)) else schedule
    if schedule is None:
        raise Invalid(UNCLEAR, param="schedule")
    if schedule.kind == "interval" and int(schedule.expr) < SHORTEST_INTERVAL:
        raise Invalid(Phrase("A reminder repeats at most once a minute."), param="schedule")
    first = schedule.first(now, zone)
    if first is None or first > now + LONGEST_WAIT:
        raise Invalid(Phrase("That is more than 100 years away, or never comes."), param="schedule")
    if first <= now:
        raise Invalid(
            Phrase("That has passed: it is now {now}.", now=moment_phrase(datetime.fromtimestamp(now, zone))),
            param="schedule",
        )
    return schedule


def spoken(when: When, words: str, now: float, zone: tzinfo) -> Schedule | None:
    try:
        found = timetable(when, now, zone)
    except (ValueError, OverflowError, OSError):  # Such as half a month, or the year 0
        return None
    return found and Schedule(found[0], found[1], " ".join(words.split()), found[2])


def repeating_as(schedule: Schedule, when: When, next_time: datetime) -> When | None:
    """Returns a new time of day with a schedule's own days. Another day could mean once or always, so it gives None."""
    if when.names_day or when.wait:
        return None
    if schedule.kind == "interval":
        days, odd = divmod(int(schedule.expr), DAY)
        return None if odd else replace(when, every=(("days", days),), month=next_time.month, day=next_time.day)
    match schedule.expr.split()[2:]:
        case ["*", "*", "*"]:
            return replace(when, every=(("days", 1),))
        case ["*", "*", _] if not set("#L") & set(schedule.expr):
            weekdays = frozenset((day - 1) % 7 for day in CronSim(schedule.expr, next_time).weekdays)  # type: ignore[operator]
            return replace(when, every=(("weeks", 1),), weekdays=weekdays)
        case [day, "*", "*"] if day.isdigit():
            return replace(when, every=(("months", 1),), day=int(day))
    return None


def meant_for(words: str, text: str) -> str:
    """Returns a time's words with "am" after a bare hour, if the reminder's text is about waking."""
    when = BARE_HOUR.search(words) and read_time(words[:MAX_LENGTH])
    return BARE_HOUR.sub(r"\g<0>am", words) if when and minding_waking(when, text) != when else words


def is_time(words: str) -> bool:
    return read_time(words[:MAX_LENGTH]) is not None


def split(sentence: str, now: float, zone: tzinfo) -> tuple[str | Schedule, str]:
    """Splits a sentence into the words that say when, and the rest."""
    ends = [word.end() for word in re.finditer(r"\S+", sentence[:MAX_LENGTH])][:MAX_WORDS]
    for end in reversed(ends):
        when, rest = sentence[:end].rstrip(":,"), sentence[end:].strip()
        if _read(when, now, zone):
            # "every week at 9:00" must not be taken for "every week", with the time left in the text.
            if re.match(r"at \d|\d\d?:\d\d|on (mon|tues|wednes|thurs|fri|satur|sun)day", rest, re.IGNORECASE):
                break
            return meant_for(when, rest), rest
    for language in languages_of(opening := sentence[:MAX_LENGTH]):
        found = find_time(opening, language)
        meant = found.when and minding_waking(found.when, opening)
        if meant and found.words and (schedule := spoken(meant, found.words, now, zone)):
            if len(sentence) > MAX_LENGTH and not sentence.startswith(found.words):
                break
            return schedule, sentence[len(found.words) :].strip() if len(sentence) > MAX_LENGTH else " ".join(
                found.rest
            )
    raise Invalid(UNCLEAR)


def shown(moment: float, zone: tzinfo, say: Translator) -> str:
    return say.moment(datetime.fromtimestamp(moment, zone))


def _read(words: str, now: float, zone: tzinfo) -> Schedule | None:
    display = " ".join(words.split())
    if len(display) > MAX_LENGTH:
        return None
    words = display.lower()
    try:
        if seconds := _seconds(words.removeprefix("in ")):
            return Schedule("once", datetime.fromtimestamp(_later(now, seconds, zone), UTC).isoformat(), display)
        if words.startswith("every ") and (seconds := _seconds(words[6:]) or _seconds(f"1 {words[6:]}")):
            return Schedule("interval", str(seconds), display)
        if CRON.fullmatch(words):
            CronSim(words, datetime.fromtimestamp(now, zone))
            return Schedule("cron", display, display)
        if re.fullmatch(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d[\d:.+z-]*", words):
            return Schedule("once", datetime.fromisoformat(words.upper()).isoformat(), display)
        return _on_the_clock(words, display, datetime.fromtimestamp(now, zone).replace(tzinfo=None))
    except (ValueError, OverflowError, OSError, CronSimError):
        return None


def _on_the_clock(words: str, display: str, now: datetime) -> Schedule | None:
    found = CLOCK.search(words)
    if not found or not (found[1] or found[3] or found[4]) or (found[4] and not 1 <= int(found[2]) <= 12):
        return None
    hour = int(found[2]) % 12 + 12 * (found[4] == "pm") if found[4] else int(found[2])
    clock = time(hour, int(found[3] or 0))
    days = (words[: found.start()] or words[found.end() :]).removeprefix("on ")
    if found.start() and found.end() < len(words):
        return None
    if days.startswith("every ") or days in DAY_SETS or (days.removesuffix("s") in DAYS and days not in DAYS):
        days = days.removeprefix("every ")
        weekdays = DAY_SETS.get(days) or ",".join(str(_weekday(day) + 1) for day in re.split(r",? and |, ?", days))
        return Schedule("cron", f"{clock.minute} {clock.hour} * * {weekdays}", display)
    passed = clock <= now.time()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", days):
        ahead = (date.fromisoformat(days) - now.date()).days
    elif days in ("", "today", "tomorrow"):
        ahead = {"": int(passed), "today": 0, "tomorrow": 1}[days]
    else:
        ahead = (_weekday(days) - now.weekday()) % 7 or 7 * passed
    return Schedule("once", datetime.combine(now.date() + timedelta(ahead), clock).isoformat(), display)


def _weekday(word: str) -> int:
    for number, day in enumerate(DAYS):
        if len(word) >= 3 and f"{day}s".startswith(word):
            return number
    raise ValueError(word)


def _seconds(words: str) -> int:
    amounts = re.findall(AMOUNT, words) if DURATION.fullmatch(words) else []
    return round(sum((1 if count[0] == "a" else float(count)) * UNITS[unit[0]] for count, unit in amounts))


def _later(moment: float, seconds: int, zone: tzinfo) -> float:
    """Adds a span to a time. Whole days keep the time of day across a clock change."""
    if seconds % DAY:
        return moment + seconds
    return (datetime.fromtimestamp(moment, zone) + timedelta(seconds=seconds)).timestamp()
