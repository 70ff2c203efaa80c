"""Calendars and events, as plain values."""

import zlib
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from msgspec import Struct

from emma.base.levels import Level

Repeat = Literal["daily", "weekly", "monthly", "yearly"]


class CalendarAccount(Struct, frozen=True):
    """How to reach one calendar. A feed's address is a secret too."""

    url: str
    user: str = ""
    password: str = ""
    is_feed: bool = False  # An iCalendar address, which can only be read

    def __repr__(self) -> str:
        return "CalendarAccount()"


@dataclass(frozen=True)
class ConnectedCalendar:
    id: str
    name: str
    account: CalendarAccount
    label: Level
    may_write: bool
    is_shared: bool = False  # It is a space's, and has that space's id, name and label.


class Resource(NamedTuple):
    """One iCalendar text. On a CalDAV server it is one event, with all its repeats."""

    url: str
    etag: str
    data: bytes


class TimeSpan(NamedTuple):
    """Days from midnight to midnight, or a stretch of time. It ends before `end`."""

    start: datetime
    end: datetime
    is_all_day: bool = False

    @classmethod
    def of_days(cls, first: date, count: int, zone: tzinfo) -> "TimeSpan":
        start = datetime.combine(first, time(), zone)
        return cls(start, start + timedelta(days=count), True)

    @property
    def last_day(self) -> date:
        return max(self.start, self.end - timedelta(microseconds=1)).date()

    @property
    def seconds(self) -> float:
        """Python subtracts two times of one zone by the wall clock, which is wrong when the clocks change."""
        return self.end.timestamp() - self.start.timestamp()

    def overlaps(self, other: "TimeSpan") -> bool:
        start, end = self.start.timestamp(), self.end.timestamp()
        return start < other.end.timestamp() and max(end, start + 1) > other.start.timestamp()


class CalendarEvent(NamedTuple):
    """One occurrence, with its times in the reader's zone."""

    period: TimeSpan
    title: str
    location: str
    is_busy: bool
    is_private: bool
    repeats: bool
    identity: str  # Its UID, and which of the repeats it is
    url: str
    etag: str

    @property
    def reference(self) -> str:
        """What the model calls it. It holds the day, so that the event can be found again with nothing kept."""
        return f"{self.period.start:%Y%m%d}-{zlib.crc32(f'{self.url} {self.identity}'.encode()) % 10**6:06}"


def after(moment: datetime, seconds: float) -> datetime:
    """Adds time that really passes."""
    return datetime.fromtimestamp(moment.timestamp() + seconds, moment.tzinfo)
