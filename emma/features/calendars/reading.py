"""What a chat may see of its calendars."""

from collections.abc import Sequence
from dataclasses import dataclass

from emma.base.errors import NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.calendars.accounts import Calendars
from emma.features.calendars.periods import said_period
from emma.features.calendars.values import CalendarEvent, ConnectedCalendar, TimeSpan
from emma.features.tools.calls import within_clearance
from emma.features.tools.toolbox import Toolbox
from emma.features.tools.values import OutsideAnswer
from emma.text.scanner import SECRETS, Scanner

MOST_LISTED = 60
NONE_HERE = Phrase(
    "No calendar is connected that this chat is cleared for. To connect one, send /login and open Tools. "
    "Messaging apps see only those that are labelled `open`."
)


@dataclass(frozen=True)
class CalendarReader:
    calendars: Calendars
    toolbox: Toolbox
    scanner: Scanner

    async def visible(self, context: Context) -> list[ConnectedCalendar]:
        if not self.toolbox.switches.admit(context.caller, "calendar"):
            return []
        own = await self.calendars.own(context.caller, context.home)
        shared = await self.calendars.shared(await self.calendars.spaces.of(context))
        context.sources.spaces.update(each.id for each in shared)
        # One that is both counts as the space's, so that a change says who will see it.
        return [*(each for each in own if each.account.url not in {s.account.url for s in shared}), *shared]

    async def required(self, context: Context) -> list[ConnectedCalendar]:
        self.toolbox.switches.require(context.caller, "calendar")
        if not (calendars := await self.visible(context)):
            raise NotFound(NONE_HERE, code="no_calendar")
        return calendars

    async def listed(
        self,
        context: Context,
        calendars: Sequence[ConnectedCalendar],
        period: TimeSpan,
        *,
        with_references: bool = False,
    ) -> OutsideAnswer:
        """Returns a period's events, a line each. Anyone who can send an invitation may have written them."""
        say, (events, problems) = context.say, await self.calendars.agenda(context.caller, calendars, period)
        lines = []
        for calendar, event in events[:MOST_LISTED]:
            marks = [calendar.name] if len(calendars) > 1 else []
            if with_references:
                marks += ["repeats"] * event.repeats + [f"event {event.reference}"] * calendar.may_write
            words = await self.words_of(context, calendar, event)
            lines.append(f"- {said_period(say, event.period)}: {words}" + (f" ({', '.join(marks)})" if marks else ""))
        if len(events) > MOST_LISTED:
            lines.append(say("Only the first {shown} of {all} events are listed.", shown=MOST_LISTED, all=len(events)))
        if not (events or problems):
            lines.append(say("Nothing is in the calendar."))
        text = "\n".join([*lines, *map(say, problems)])
        return OutsideAnswer(text, label=max(each.label for each in calendars), exposes=bool(events))

    async def words_of(self, context: Context, calendar: ConnectedCalendar, event: CalendarEvent) -> str:
        """Returns an event's title and place, as far as this chat is cleared for them."""
        if event.is_private and (calendar.is_shared or context.home.clearance < Level.PRIVATE):
            return context.say("Busy")
        context.sources.raise_to(Level.PRIVATE if event.is_private else Level.OPEN)
        words = self.scanner.redact(" @ ".join(filter(None, (event.title, event.location))), SECRETS)
        words = await context.home.state.without_hidden_names(words)
        return within_clearance(context, self.scanner, words) or context.say("Busy")
