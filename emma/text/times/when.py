"""What some words say about a time, and the moment that this comes to on a given day."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, time, timedelta
from typing import Any

# The hour that each part of the day stands for, and the hours that it can hold. Those past 24 are after midnight.
PARTS = {
    "am": (9, range(12)),
    "pm": (15, range(12, 24)),
    "dawn": (6, range(12)),
    "morning": (8, range(1, 13)),
    "forenoon": (10, range(1, 13)),
    "noon": (12, range(10, 18)),
    "afternoon": (15, range(12, 21)),
    "dusk": (18, range(13, 24)),
    "evening": (19, range(16, 28)),
    "night": (21, range(17, 29)),
    "midnight": (24, range(22, 29)),
}
USUAL_HOUR = 9  # For a bare date
FIRST_WAKING_HOUR = 6  # "At 3" is in the afternoon and "at 7" in the morning. Six is the evening on a named day.
DAYS_SEARCHED = 8 * 366  # Far enough for 29 February

Span = tuple[tuple[str, float], ...]  # Such as (("hours", 1), ("minutes", 30))


@dataclass(frozen=True)
class When:
    wait: Span | None = None  # From now
    every: Span | None = None
    early: Span | None = None  # How long before the time that is named
    days: int | None = None  # From today
    weeks: int | None = None  # From this week
    months: int | None = None
    years: int | None = None
    weekdays: frozenset[int] | None = None  # Monday is 0.
    nth: int | None = None  # Such a weekday in its month. -1 is the last.
    year: int | None = None
    month: int | None = None
    day: int | None = None  # -1 is the month's last.
    part: str | None = None
    hour: int | None = None
    minute: int | None = None  # Negative for "ten to"
    exact: int | None = None  # The hour is on the 24-hour clock.
    digital: int | None = None  # Written as 6:30, in a language whose clocks show 24 hours
    vague: int | None = None  # Something was said that no schedule can hold, such as "later" or "except".

    @property
    def said(self) -> dict[str, Any]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}

    @property
    def names_day(self) -> bool:
        return any(value is not None for value in (self.days, self.weekdays, self.day))

    @property
    def names_clock(self) -> bool:
        return self.hour is not None or self.part is not None

    @property
    def has_bare_early_hour(self) -> bool:
        """Whether its hour is from 1 to 6, with nothing to say in which half of the day."""
        return 0 < (self.hour or 0) <= FIRST_WAKING_HOUR and not (self.part or self.exact)

    def joined(self, other: "When") -> "When | None":
        """Returns what both say together, or None if they cannot be about one time."""
        mine, theirs = self.said, other.said
        if self.weekdays and other.weekdays:
            mine["weekdays"] = theirs["weekdays"] = self.weekdays | other.weekdays
        if self.part and other.part and abs(PARTS[self.part][0] - PARTS[other.part][0]) <= 6:
            mine["part"] = theirs["part"] = self.part if other.part in ("am", "pm") else other.part
        if any(mine[name] != theirs[name] for name in mine.keys() & theirs.keys()):
            return None
        both = When(**(mine | theirs))
        if both.wait and (both.day or both.days is not None or (is_short(both.wait) and both.said.keys() != {"wait"})):
            return None
        return both

    def on_day_of(self, other: "When") -> "When":
        """Takes the day from another, unless this names its own."""
        if self.names_day or self.wait or self.every:
            return self
        part = self.part or (other.part if self.hour is None or other.part not in ("am", "pm") else None)
        return replace(other, part=part, hour=self.hour, minute=self.minute, exact=self.exact, digital=self.digital)

    def clocks(self) -> list[timedelta]:
        """Returns the times of day that it can mean, the likeliest first."""
        if self.hour is None:
            return [timedelta(hours=PARTS[self.part][0] if self.part else USUAL_HOUR)]
        if self.hour > (29 if self.part else 24) or abs(self.minute or 0) > 59:
            return []
        if self.part:
            hours = [self.hour] if self.hour > 12 else [self.hour % 12 + half for half in (0, 12, 24)]
            hours = [hour for hour in hours if hour in PARTS[self.part][1]]
        elif self.exact or not 0 < self.hour < 12:
            hours = [self.hour]
        elif self.hour == FIRST_WAKING_HOUR and (self.names_day or self.wait) and not self.digital:
            hours = [self.hour + 12, self.hour]
        else:
            hours = [self.hour + 12] if self.hour < FIRST_WAKING_HOUR else [self.hour, self.hour + 12]
        return [timedelta(hours=hour, minutes=self.minute or 0) for hour in hours]

    def moment(self, now: datetime) -> datetime | None:
        """Returns the first time that fits, on the same clock as `now`, or None if the words leave it open.

        A day that is named outright can give a time in the past.
        """
        is_open = not self.names_day and any(each is not None for each in (self.weeks, self.months, self.month))
        if self.vague or is_open or not (self.wait or self.every or self.names_day or self.names_clock):
            return None
        if self.wait and not (self.names_clock or self.weekdays):
            return after(now, self.wait)
        moment = None
        for day in self._days(now.date()):
            for clock in self.clocks()[: 1 if self.every else None]:
                moment = after(datetime.combine(day, time()) + clock, self.early or (), -1)
                if moment > now:
                    return moment
        return moment

    def _days(self, today: date) -> Iterator[date]:
        start, count = today, DAYS_SEARCHED
        if self.days is not None:
            start, count = today + timedelta(self.days), 1
        elif self.wait:
            start, count = after(datetime.combine(today, time()), self.wait).date(), 1
            if self.weekdays:
                start, count = start - timedelta(start.weekday()), 7
        elif self.weeks is not None:
            start, count = today + timedelta(7 * self.weeks - today.weekday()), 14 if self.weeks == 0 else 7
        elif self.months is not None:
            start = after(datetime(today.year, today.month, 1), (("months", self.months),)).date()
        elif self.year or self.years:
            start, count = date(self.year or today.year + (self.years or 0), 1, 1), 366
        return filter(self._fits, (start + timedelta(ahead) for ahead in range(count)))

    def _fits(self, day: date) -> bool:
        if (self.weekdays and day.weekday() not in self.weekdays) or self.month not in (None, day.month):
            return False
        is_last = (day + timedelta(7 if self.nth else 1)).month != day.month
        wanted, number = (self.nth, (day.day + 6) // 7) if self.nth else (self.day, day.day)
        return wanted in (None, number) or (wanted == -1 and is_last)


def is_short(span: Span) -> bool:
    return span[0][0] in ("seconds", "minutes", "hours")


def after(moment: datetime, span: Span, sign: int = 1) -> datetime:
    from dateutil.relativedelta import relativedelta

    for unit, count in span:
        moment += relativedelta(**{unit: sign * count})
    return moment
