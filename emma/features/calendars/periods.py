"""Turns the times that a model gives into periods, and finds the free ones."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta, tzinfo

from emma.base.errors import Invalid
from emma.features.calendars.values import TimeSpan, after
from emma.text.translations import Translator

MOST_DAYS = 62  # That are read at once
USUAL_MINUTES = 60
WAKING_HOURS = time(8), time(18)
QUARTER = 900


def moment_in(text: str, zone: tzinfo) -> tuple[datetime, bool]:
    """Returns a time in the person's zone, and whether only its day was given."""
    try:
        moment = datetime.fromisoformat(text := text.strip())
        if 1900 < moment.year < 2200:
            return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone), len(text) <= 10
    except ValueError:
        pass
    raise Invalid("Give a date as 2030-01-31, or a local time as 2030-01-31T14:00.")


def period_of(start: str, end: str | None, zone: tzinfo, seconds: float, days: int = 1) -> TimeSpan:
    """A date as the end is the last day. With no end, a time lasts `seconds` and a date `days`."""
    first, is_day = moment_in(start, zone)
    if not is_day and after(first, 0).time() != first.time():
        raise Invalid("The clocks skip that time.")
    if not end:
        return TimeSpan.of_days(first.date(), days, zone) if is_day else TimeSpan(first, after(first, seconds))
    last, ends_with_day = moment_in(end, zone)
    period = TimeSpan(first, last + timedelta(days=ends_with_day), is_day and ends_with_day)
    if period.seconds <= 0:
        raise Invalid("The end has to be after the start.")
    return period


def period_to_read(start: str | None, end: str | None, zone: tzinfo) -> TimeSpan:
    start = start or datetime.now(zone).date().isoformat()
    first, _ = moment_in(start, zone)
    period = period_of(start, end or first.date().isoformat(), zone, 0)
    if period.seconds > (MOST_DAYS + 0.5) * 86400:
        raise Invalid(f"Ask for at most {MOST_DAYS} days at a time.")
    return period


def free_periods(within: TimeSpan, busy: Sequence[TimeSpan], minutes: int, now: float) -> Iterator[TimeSpan]:
    """Yields the gaps that are long enough. Clock times in `within` hold for each of its days."""
    zone, opens, closes = within.start.tzinfo, within.start.time(), within.end.time()
    is_overnight = time() < closes <= opens
    if within.is_all_day or opens == closes == time():
        opens, closes = WAKING_HOURS
    taken = sorted((each.start.timestamp(), each.end.timestamp()) for each in busy if each.seconds)
    for offset in range((within.last_day - within.start.date()).days + 1 - is_overnight):
        day = within.start.date() + timedelta(days=offset)
        end = datetime.combine(day + timedelta(days=closes <= opens), closes, zone).timestamp()
        cursor = max(datetime.combine(day, opens, zone).timestamp(), -(-now // QUARTER) * QUARTER)
        for begins, ends in [*taken, (end, end)]:
            if min(begins, end) - cursor >= minutes * 60:
                yield TimeSpan(datetime.fromtimestamp(cursor, zone), datetime.fromtimestamp(min(begins, end), zone))
            cursor = max(cursor, ends)


def said_period(say: Translator, period: TimeSpan) -> str:
    start, end = period.start, period.end
    if period.is_all_day:
        days = say.day(start.date()) + (f" – {say.day(period.last_day)}" if period.last_day > start.date() else "")
        return say("{days}, all day", days=days)
    if period.last_day == start.date():
        return f"{say.day(start.date())} {start:%H:%M}–{end:%H:%M}"
    return f"{say.day(start.date())} {start:%H:%M} – {say.day(end.date())} {end:%H:%M}"
