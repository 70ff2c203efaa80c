"""Says how often a reminder repeats."""

from datetime import datetime

from emma.base.durations import DAY
from emma.features.reminders.schedule import Schedule
from emma.text.translations import Translator


def how_often(say: Translator, schedule: Schedule) -> str:
    """Returns a schedule in the reader's language. Its own words may be a model's English, or a cron expression."""
    if say.language == "en":
        return schedule.display
    if schedule.kind == "interval":
        return _every(say, int(schedule.expr)) or schedule.display
    return _on_days(say, schedule.expr) or schedule.display


def in_full(say: Translator, schedule: Schedule, first: datetime) -> str:
    """Returns a schedule with its time of day, for where no next firing is shown beside it."""
    if schedule.kind == "once":
        return say.moment(first)
    often = how_often(say, schedule)
    return f"{often} {first:%H:%M}" if schedule.follows_clock and often != schedule.display else often


def _every(say: Translator, seconds: int) -> str | None:
    if seconds == DAY:
        return say("every day")
    if seconds % (7 * DAY) == 0:
        return say.counted("every week", "every {count} weeks", seconds // (7 * DAY))
    if seconds % DAY == 0:
        return say("every {count} days", count=seconds // DAY)
    if seconds % 3600 == 0:
        return say.counted("every hour", "every {count} hours", seconds // 3600)
    return None if seconds % 60 else say.counted("every minute", "every {count} minutes", seconds // 60)


def _on_days(say: Translator, cron: str) -> str | None:
    """Names the days of a schedule that fires at one time of day, which the next firing shows."""
    from babel.dates import get_day_names

    minute, hour, day, month, weekdays = cron.split()
    if not (minute.isdigit() and hour.isdigit() and month == "*"):
        return None
    if weekdays == "*":
        if day.isdigit():
            return say("on day {day} of every month", day=day)
        return say("every day") if day == "*" else None
    if day == "*" and weekdays == "1-5":
        return say("on weekdays")
    if day == "*" and all(each.isdigit() for each in weekdays.split(",")):
        names = get_day_names("wide", locale=say.language.replace("-", "_"))
        return say(
            "every {weekdays}", weekdays=say.listed([names[(int(each) - 1) % 7] for each in weekdays.split(",")])
        )
    return None
