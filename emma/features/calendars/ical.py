"""Reads and rewrites iCalendar text. A calendar decides what that costs, so run these in the worker."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from emma.base.errors import Conflict, Invalid
from emma.base.phrases import Phrase
from emma.base.worker.job import cpu_limit
from emma.features.calendars.values import CalendarEvent, Repeat, Resource, TimeSpan

MOST_EVENTS = 2000  # In one period
LONGEST_TEXT = 200
SECONDS_A_SERIES = 3  # A rule that never comes true, such as each 30 February, is followed to the year 9999.
MARGIN = timedelta(days=1)  # Whose day it is depends on the zone.
_TOO_OFTEN = re.compile("SECONDLY|MINUTELY", re.IGNORECASE)
RULES = ("RRULE", "RDATE", "EXDATE", "EXRULE")
CHANGED = Phrase("That event has changed or gone since I looked. Ask me again.")
NO_CALENDAR = Phrase("That address gives no calendar.")


def name_of_feed(data: bytes) -> str:
    return _line(_parsed(data).get("X-WR-CALNAME"))


def events_in(resources: Sequence[Resource], period: TimeSpan) -> tuple[list[CalendarEvent], bool]:
    """Returns the occurrences within a period, and whether some event could not be read."""
    zone, events, is_incomplete = period.start.tzinfo, list[CalendarEvent](), False
    assert zone
    for resource in resources:
        try:
            calendar = _parsed(resource.data)
        except Invalid:
            if not resource.etag:  # A feed, which is all that there is
                raise
            is_incomplete = True
            continue
        for series in _series_in(calendar):
            try:
                repeats = any(rule in event for event in series.events for rule in ("RECURRENCE-ID", *RULES))
                with cpu_limit(SECONDS_A_SERIES):
                    found = [_as_event(each, resource, zone, repeats) for each in _occurrences(series, period)]
            except (ValueError, TypeError, LookupError, AttributeError, OverflowError, TimeoutError):
                is_incomplete = True
                continue
            events += [event for event in found if event.period.overlaps(period)]
        if len(events) > MOST_EVENTS:
            raise Invalid(Phrase("It has too many events in that time."))
    return events, is_incomplete


def new_event(uid: str, title: str, location: str, period: TimeSpan, repeat: Repeat | None) -> bytes:
    import icalendar

    calendar, event = icalendar.Calendar(version="2.0", prodid="-//Emma//Emma//EN"), icalendar.Event(uid=uid)
    event.add("SUMMARY", title)
    if location:
        event.add("LOCATION", location)
    if repeat:
        event.add("RRULE", {"FREQ": repeat.upper()})
    if period.is_all_day:
        event.add("TRANSP", "TRANSPARENT")  # As calendar apps do, or a birthday would leave no free hour
    _set_period(event, period, period.start.tzinfo)
    calendar.add_component(event)
    return _written(calendar)


def rewritten(data: bytes, identity: str, was: TimeSpan, moved_to: TimeSpan | None) -> bytes | None:
    """Moves or cancels one occurrence, and leaves the rest as it was. Returns None if no event is left."""
    calendar = _parsed(data)
    if not (occurrence := next((each for each in _occurrences(calendar, was) if _identity(each) == identity), None)):
        raise Conflict(CHANGED)
    if any("RANGE" in event["RECURRENCE-ID"].params for event in calendar.events if "RECURRENCE-ID" in event):
        raise Invalid(Phrase("That series was changed from one date onwards. Please change it in your calendar app."))
    series = [event for event in calendar.events if event.get("UID") == occurrence.get("UID")]
    master = next((event for event in series if "RECURRENCE-ID" not in event), None)
    target = next((event for event in series if "RECURRENCE-ID" in event and _identity(event) == identity), None)
    is_series = master is not None and any(rule in master for rule in RULES)
    target = target or (occurrence if is_series else master)
    assert target is not None
    calendar.subcomponents = [each for each in calendar.subcomponents if each is not target]
    if moved_to:
        _set_period(target, moved_to, getattr(target.start, "tzinfo", moved_to.start.tzinfo))
        target["SEQUENCE"] = int(target.get("SEQUENCE", 0)) + 1
        if target is occurrence and master is not None:
            target.subcomponents = list(master.subcomponents)  # Its alarms
        calendar.add_component(target)
    elif is_series and master is not None:
        master.add("EXDATE", occurrence["RECURRENCE-ID"].dt)
    return _written(calendar) if calendar.events else None


def _parsed(data: bytes) -> Any:
    import icalendar

    # It keeps a calendar's own zones by name. This drops them, or they would shift another person's events.
    icalendar.use_zoneinfo()  # type: ignore[no-untyped-call]
    try:
        calendar = icalendar.Calendar.from_ical(data.decode("utf-8-sig", "replace").strip())
    except MemoryError:
        raise
    except Exception:  # Of every kind, and they quote the text
        raise Invalid(NO_CALENDAR) from None
    if calendar.name != "VCALENDAR":
        raise Invalid(NO_CALENDAR)
    return calendar


def _series_in(calendar: Any) -> Iterator[Any]:
    """Yields a calendar for each event with its changed repeats, so that a broken one spoils no other."""
    by_uid: dict[object, Any] = {}
    for position, event in enumerate(calendar.events):
        if (uid := str(event.get("UID", "")) or position) not in by_uid:
            by_uid[uid] = calendar.copy()
        by_uid[uid].add_component(event)
    yield from by_uid.values()


def _occurrences(calendar: Any, period: TimeSpan) -> Iterator[Any]:
    import recurring_ical_events

    if any(_TOO_OFTEN.search(str(event.get("RRULE", ""))) for event in calendar.events):
        raise ValueError  # One such invitation would use up the job's time, and hide the whole calendar.
    for event in recurring_ical_events.of(calendar).between(period.start - MARGIN, period.end + MARGIN):
        if str(event.get("STATUS", "")).upper() != "CANCELLED":
            yield event


def _as_event(event: Any, resource: Resource, zone: tzinfo, repeats: bool) -> CalendarEvent:
    return CalendarEvent(
        TimeSpan(_local(event.start, zone), _local(event.end, zone), not isinstance(event.start, datetime)),
        _line(event.get("SUMMARY")),
        _line(event.get("LOCATION")),
        is_busy=str(event.get("TRANSP", "")).upper() != "TRANSPARENT",
        is_private=str(event.get("CLASS", "PUBLIC")).upper() != "PUBLIC",
        repeats=repeats,
        identity=_identity(event),
        url=resource.url,
        etag=resource.etag,
    )


def _identity(event: Any) -> str:
    return f"{event.get('UID')} {_local(event['RECURRENCE-ID'].dt, UTC).isoformat()}"


def _local(moment: date, zone: tzinfo) -> datetime:
    """A day, and a time with no zone, are the same on every clock."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time(), zone)
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _set_period(event: Any, period: TimeSpan, zone: tzinfo | None) -> None:
    for name in ("DTSTART", "DTEND", "DURATION", "DTSTAMP"):
        event.pop(name, None)
    event.add("DTSTAMP", datetime.now(UTC))
    for name, moment in (("DTSTART", period.start), ("DTEND", period.end)):
        timed = moment.astimezone(zone) if zone else moment.replace(tzinfo=None)
        event.add(name, moment.date() if period.is_all_day else timed)


def _written(calendar: Any) -> bytes:
    calendar.add_missing_timezones()
    return bytes(calendar.to_ical())


def _line(text: object) -> str:
    return " ".join(str(text or "")[: 10 * LONGEST_TEXT].split())[:LONGEST_TEXT]
