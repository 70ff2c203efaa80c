"""Calendars in a chat: `/calendar`, and the model's one tool for them."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import islice
from typing import Any, get_args

from emma.base.errors import Invalid, NotFound, StorageError
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.calendars.changing import ACTION, CalendarChanges, CalendarRequest
from emma.features.calendars.periods import free_periods, moment_in, period_to_read, said_period
from emma.features.calendars.reading import CalendarReader
from emma.features.calendars.values import ConnectedCalendar, Repeat, TimeSpan
from emma.features.reminders.records import zone_of
from emma.features.tools import calls
from emma.features.tools.values import OutsideCall
from emma.text.times.finding import read_time
from emma.text.translations import ENGLISH

MOST_GAPS = 20
# Written out, since it is sent on every turn and Pydantic's own is twice the size.
PURPOSE = (
    "The user's calendars. start, end: local ISO time, or a date for whole days. free: finds gaps of minutes. "
    "move and cancel need an event id from list."
)
FIELDS: dict[str, Any] = {
    "action": {"type": "string", "enum": get_args(CalendarRequest.model_fields["action"].annotation)},
    **{name: {"type": "string"} for name in ("start", "end", "title", "location", "event", "calendar")},
    "minutes": {"type": "integer"},
    "repeat": {"type": "string", "enum": get_args(Repeat)},
}
LISTING_ONLY = {
    "type": "object",
    "properties": {"action": {"type": "string", "enum": ["list"]}},
    "required": ["action"],
}


@dataclass(frozen=True)
class CalendarChat:
    reader: CalendarReader

    def ability(self) -> Ability:
        schema = {"type": "object", "properties": FIELDS, "required": ["action"]}
        tool = Tool("calendar", PURPOSE, CalendarRequest, self._tool, schema=schema, outside=Level.OPEN)
        # Until there is a calendar, the tool only tells how to connect one, and need not weigh on every request.
        brief = replace(tool, description="The user's calendars.", schema=LISTING_ONLY)

        async def tools_for(context: Context) -> list[Tool[Any]]:
            toolbox = self.reader.toolbox
            if not (toolbox.switches.admit(context.caller, "calendar") and calls.can_give_receipts(context)):
                return []
            spaces = await toolbox.calendars.spaces.of(context)
            with suppress(StorageError):  # A damaged space must not fail the turn.
                return [tool if await toolbox.calendars.are_any(context.home, spaces) else brief]
            return [tool]

        return Ability(
            commands=[
                Command("calendar", Phrase("[DAY|week]"), Phrase("List a day's or a week's events"), self._command)
            ],
            actions={ACTION: calls.once_approved(CalendarChanges(self.reader).perform)},
            tools_for=tools_for,
            acts_outside=True,
        )

    async def _command(self, context: Context, text: str) -> str:
        calendars, zone = await self.reader.required(context), await context.home.state.read(zone_of)
        now = datetime.now(zone).replace(tzinfo=None)
        first, count = (now.date(), 7) if text.lower() == "week" else (_day_in(text, now), 1)
        answer = await self.reader.listed(context, calendars, TimeSpan.of_days(first, count, zone))
        await calls.take_in(context, OutsideCall("calendar", {}), answer)
        return answer.text

    async def _tool(self, context: Context, asked: CalendarRequest) -> str:
        try:
            calendars = _named(await self.reader.required(context), asked.calendar)
        except NotFound as error:
            if error.code == "no_calendar" and (receipt := context.say.text(error.phrase)) not in context.receipts:
                context.receipts.append(receipt)
            raise
        if asked.action not in ("list", "free"):
            return await CalendarChanges(self.reader).ask_for(context, calendars, asked)
        period = period_to_read(asked.start, asked.end, await context.home.state.read(zone_of))
        if asked.action == "free":
            return await self._free(context, calendars, period, asked.seconds // 60)
        answer = await self.reader.listed(context, calendars, period, with_references=True)
        await calls.take_in(context, OutsideCall("calendar", {}), answer)
        return answer.text

    async def _free(self, context: Context, calendars: list[ConnectedCalendar], period: TimeSpan, minutes: int) -> str:
        """Returns times and no titles, so that it exposes the conversation to nobody's text."""
        events, problems = await self.reader.calendars.agenda(context.caller, calendars, period)
        context.sources.raise_to(max(each.label for each in calendars))
        gaps = free_periods(period, [event.period for _, event in events if event.is_busy], minutes, time.time())
        lines = [f"Free: {said_period(ENGLISH, gap)}" for gap in islice(gaps, MOST_GAPS)] or ["No such gap is left."]
        context.receipts += map(context.say, problems)
        checked = f"Calendars: {', '.join(each.name for each in calendars)}"
        return "\n".join([checked, *lines, *map(str, problems)])


def _named(calendars: list[ConnectedCalendar], name: str | None) -> list[ConnectedCalendar]:
    if not name:
        return calendars
    if named := [each for each in calendars if each.name.casefold() == name.strip().casefold()]:
        return named
    raise NotFound(f"The calendars here are: {', '.join(each.name for each in calendars)}")


def _day_in(words: str, now: datetime) -> date:
    if not words:
        return now.date()
    try:
        return moment_in(words, UTC)[0].date()
    except Invalid:
        pass
    if (when := read_time(words)) and (moment := when.moment(datetime.combine(now.date(), datetime.min.time()))):
        return moment.date()
    raise Invalid(Phrase("Name a day, as in `/calendar tomorrow`, or send `/calendar week`."))
