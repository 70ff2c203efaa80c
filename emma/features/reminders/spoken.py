"""Turns a time as it was said into a schedule's kind, expression and start."""

from datetime import UTC, datetime, time, tzinfo
from typing import Literal

from emma.text.times.when import When, after, is_short

Timetable = tuple[Literal["once", "interval", "cron"], str, str]


def timetable(when: When, now: float, zone: tzinfo) -> Timetable | None:
    """Returns None if the words leave the time open, or say what no schedule can hold."""
    local = datetime.fromtimestamp(now, zone).replace(tzinfo=None)
    if (first := when.moment(local)) is None:
        return None
    if when.every:
        return _repeating(when, first, local)
    if when.wait and is_short(when.wait):  # A clock change makes an hour no longer.
        return "once", (datetime.fromtimestamp(now, UTC) + (first - local)).isoformat(), ""
    return "once", first.isoformat(timespec="seconds"), ""


def _repeating(when: When, first: datetime, now: datetime) -> Timetable | None:
    assert when.every
    (unit, count), weekdays = when.every[0], when.weekdays or frozenset()
    if unit not in ("months", "years"):
        seconds = str(round((after(now, when.every) - now).total_seconds()))
        if is_short(when.every):
            is_bounded = weekdays or when.part or when.days is not None
            return None if is_bounded else ("interval", seconds, first.isoformat() if when.names_clock else "")
        if count != 1 or (unit == "days" and len(weekdays) == 1):
            return None if len(weekdays) > 1 else ("interval", seconds, first.isoformat())
    # "Friday at midnight" and "the day before" fall on another day than the one that is named.
    midnight = datetime.combine(now, time())
    shift = (after(midnight + when.clocks()[0], when.early or (), -1) - midnight).days
    day = month = weekday = "*"
    if when.nth and len(weekdays) == 1 and not shift:
        weekday = f"{first.isoweekday()}{'L' if when.nth < 0 else f'#{when.nth}'}"
    elif unit in ("months", "years"):
        step = int(count) * (12 if unit == "years" else 1)
        if weekdays or not when.day or shift or not step or 12 % step:
            return None
        day = "L" if when.day < 0 else str(when.day)
        month = "*" if step == 1 else ",".join(str(each + 1) for each in range((first.month - 1) % step, 12, step))
    elif weekdays or unit == "weeks":
        weekday = ",".join(str((each + shift) % 7 + 1) for each in sorted(weekdays)) or str(first.isoweekday())
    return "cron", f"{first.minute} {first.hour} {day} {month} {weekday}", first.isoformat()
