"""Adds, moves and cancels events. A change is worked out in full, shown, and then made exactly as it was shown."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal

import msgspec
from msgspec import Struct
from pydantic import BaseModel

from emma.base.errors import EmmaError, Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.calendars import ical
from emma.features.calendars.accounts import NO_SUCH_CALENDAR
from emma.features.calendars.periods import USUAL_MINUTES, period_of, said_period
from emma.features.calendars.reading import CalendarReader
from emma.features.calendars.values import CalendarEvent, ConnectedCalendar, Repeat, TimeSpan
from emma.features.reminders.records import zone_of
from emma.features.tools import calls
from emma.features.tools.calls import as_code
from emma.features.tools.values import OutsideAnswer, OutsideCall
from emma.text.scanner import SECRETS
from emma.text.translations import Translator

ACTION = "change_calendar"
LONGEST_EVENT = 366 * 24 * 60  # Minutes
REPEATS = {
    "daily": Phrase("It repeats every day."),
    "weekly": Phrase("It repeats every week."),
    "monthly": Phrase("It repeats every month."),
    "yearly": Phrase("It repeats every year."),
}

Times = tuple[float, float, bool]  # A period, as it is stored


class CalendarRequest(BaseModel):
    action: Literal["list", "free", "add", "move", "cancel", "cancel_series"] = "list"
    start: str | None = None
    end: str | None = None
    minutes: int | None = None
    title: str | None = None
    location: str | None = None
    repeat: Repeat | None = None
    event: str | None = None
    calendar: str | None = None

    @property
    def seconds(self) -> int:
        if not 0 <= (self.minutes or 0) <= LONGEST_EVENT:
            raise Invalid("minutes is a length from 1 up to a year.")
        return 60 * (self.minutes or USUAL_MINUTES)


class EventChange(Struct, frozen=True):
    action: str
    calendar_id: str
    words: str  # What the person is shown of the event
    identity: str
    to: Times | None = None
    was: Times | None = None
    url: str = ""
    etag: str = ""
    title: str = ""
    location: str = ""
    repeat: Repeat | None = None


@dataclass(frozen=True)
class CalendarChanges:
    reader: CalendarReader

    async def ask_for(self, context: Context, calendars: list[ConnectedCalendar], asked: CalendarRequest) -> str:
        say, zone, toolbox = context.say, await context.home.state.read(zone_of), self.reader.toolbox
        if not (calendars := [each for each in calendars if each.may_write]):
            raise Invalid("That calendar can only be read.")
        plan = self._addition if asked.action == "add" else self._alteration
        calendar, change, remark = await plan(context, calendars, asked, zone)
        sent = asked.model_copy(update={"title": change.title or None, "location": change.location or None})
        call = OutsideCall("calendar", sent.model_dump(exclude_none=True), msgspec.to_builtins(change))
        # Only a person's own act writes to a space.
        is_allowed = not calendar.is_shared and "calendar" in await toolbox.allowed(context.caller)
        if is_allowed and context.turn.store and calls.may_act(context, call.tool, [change.title, change.location]):
            return await calls.call_once(context, call, self.perform)
        if calendar.is_shared:
            why = say("Everyone in {space} can see that calendar.", space=calendar.name)
        else:
            why = calls.why_asking(context, toolbox.switches, call.tool, would_not_ask=is_allowed)
        return await calls.ask_first(context, ACTION, call, _question(say, calendar, change, zone), remark, why)

    async def perform(self, context: Context, call: OutsideCall) -> OutsideAnswer:
        change, say = msgspec.convert(call.details, EventChange), context.say
        calendars, zone = await self.reader.required(context), await context.home.state.read(zone_of)
        if not (calendar := next((c for c in calendars if c.id == change.calendar_id and c.may_write), None)):
            raise NotFound(NO_SUCH_CALENDAR)
        try:
            await self._make(context, calendar, change, zone)
        except EmmaError as error:
            receipt = say(
                "That change to {calendar} was not confirmed. {cause}", calendar=calendar.name, cause=error.phrase
            )
            return OutsideAnswer(receipt, receipt, calendar.label, exposes=False, failed=True, needs_telling=False)
        receipt = await context.home.state.without_hidden_names(_receipt(say, calendar, change, zone))
        return OutsideAnswer(receipt, receipt, calendar.label, exposes=change.action != "add", needs_telling=False)

    async def _make(self, context: Context, calendar: ConnectedCalendar, change: EventChange, zone: tzinfo) -> None:
        client = self.reader.calendars.client(context.caller, calendar.account)
        worker, owner, to = client.worker, client.owner, change.to and _period(change.to, zone)
        if change.was is None:
            assert to
            fields = change.identity, change.title, change.location, to, change.repeat
            await client.add(change.identity, await worker.run(ical.new_event, *fields, owner=owner))
            return
        data = None
        if change.action != "cancel_series":
            data, was = await client.read(change.url), _period(change.was, zone)
            data = await worker.run(ical.rewritten, data, change.identity, was, to, owner=owner)
        await client.replace(change.url, change.etag, data)

    async def _addition(
        self, context: Context, calendars: list[ConnectedCalendar], asked: CalendarRequest, zone: tzinfo
    ) -> tuple[ConnectedCalendar, EventChange, str]:
        redact = self.reader.scanner.redact
        title, location = (" ".join((text or "").split()) for text in (asked.title, asked.location))
        if not (title and asked.start) or max(len(title), len(location)) > ical.LONGEST_TEXT:
            raise Invalid(f"An event needs a start and a title. Texts have at most {ical.LONGEST_TEXT} characters.")
        title, location = redact(title, SECRETS), redact(location, SECRETS)
        change = EventChange(
            "add",
            calendars[0].id,
            " @ ".join(filter(None, (title, location))),
            context.new_id("event", 32),
            to=_times(period_of(asked.start, asked.end, zone, asked.seconds)),
            title=title,
            location=location,
            repeat=asked.repeat,
        )
        return calendars[0], change, context.say(REPEATS[asked.repeat]) if asked.repeat else ""

    async def _alteration(
        self, context: Context, calendars: list[ConnectedCalendar], asked: CalendarRequest, zone: tzinfo
    ) -> tuple[ConnectedCalendar, EventChange, str]:
        calendar, event = await self._event(context, calendars, asked.event or "", zone)
        was, to = event.period, None
        if asked.action == "move":
            if not asked.start:
                raise Invalid("Give the new start.")
            seconds = asked.seconds if asked.minutes or was.is_all_day else was.seconds
            to = period_of(asked.start, asked.end, zone, seconds, (was.last_day - was.start.date()).days + 1)
            if to.is_all_day and not was.is_all_day and not asked.end:  # Another day, at the same time
                to = period_of(f"{to.start.date()}T{was.start.time()}", None, zone, seconds)
        action = "cancel" if asked.action == "cancel_series" and not event.repeats else asked.action
        words = await self.reader.words_of(context, calendar, event)
        context.sources.exposed = True  # Its title is in the question.
        change = EventChange(
            action, calendar.id, words, event.identity, to and _times(to), _times(was), event.url, event.etag
        )
        is_one_of_many = event.repeats and action != "cancel_series"
        return calendar, change, context.say("Its other repeats stay as they are.") if is_one_of_many else ""

    async def _event(
        self, context: Context, calendars: list[ConnectedCalendar], reference: str, zone: tzinfo
    ) -> tuple[ConnectedCalendar, CalendarEvent]:
        reference, missing = (
            reference.removeprefix("event").strip(),
            "No such event. List the day, and copy its event id.",
        )
        try:
            day = TimeSpan.of_days(datetime.strptime(reference[:8], "%Y%m%d").date(), 1, zone)
        except (ValueError, OverflowError):
            raise NotFound(missing) from None
        events, problems = await self.reader.calendars.agenda(context.caller, calendars, day)
        for calendar, event in events:
            if event.reference == reference:
                return calendar, event
        raise NotFound(problems[0] if problems else missing)


def _question(say: Translator, calendar: ConnectedCalendar, change: EventChange, zone: tzinfo) -> str:
    questions = {
        "add": Phrase("Add {event} to {calendar}, {new}?"),
        "move": Phrase("Move {event} in {calendar} from {old} to {new}?"),
        "cancel": Phrase("Cancel {event} in {calendar}, {old}?"),
        "cancel_series": Phrase("Cancel {event} in {calendar}, with all its repeats?"),
    }
    return say(questions[change.action], **_places(say, calendar, change, zone))


def _receipt(say: Translator, calendar: ConnectedCalendar, change: EventChange, zone: tzinfo) -> str:
    receipts = {
        "add": Phrase("I added {event} to {calendar}, {new}."),
        "move": Phrase("I moved {event} in {calendar} to {new}."),
        "cancel": Phrase("I cancelled {event} in {calendar}, {old}."),
        "cancel_series": Phrase("I cancelled {event} in {calendar}, with all its repeats."),
    }
    return say(receipts[change.action], **_places(say, calendar, change, zone))


def _places(say: Translator, calendar: ConnectedCalendar, change: EventChange, zone: tzinfo) -> dict[str, str]:
    periods = {name: _period(times, zone) for name, times in (("old", change.was), ("new", change.to)) if times}
    said = {name: said_period(say, p) + ("" if p.is_all_day else f" {p.start:%Z}") for name, p in periods.items()}
    return {"event": as_code(change.words), "calendar": calendar.name, **said}


def _times(period: TimeSpan) -> Times:
    """A day is stored as its midnight in UTC, so that it stays that day if the person's zone changes."""
    start, end = (each.replace(tzinfo=UTC) if period.is_all_day else each for each in period[:2])
    return start.timestamp(), end.timestamp(), period.is_all_day


def _period(times: Times, zone: tzinfo) -> TimeSpan:
    start, end = (datetime.fromtimestamp(each, UTC if times[2] else zone).replace(tzinfo=zone) for each in times[:2])
    return TimeSpan(start, end, times[2])
