"""The day's events, reminders, promises and weather. Emma's own code writes it, so it needs no model."""

import asyncio
import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from emma.base.errors import EmmaError
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.account.profile import read_profile, time_zone
from emma.features.calendars.reading import CalendarReader
from emma.features.calendars.values import TimeSpan
from emma.features.memory.briefing import DUE
from emma.features.requests.acts import Act
from emma.features.requests.recognising import LONGEST_ANSWER
from emma.features.spaces.reminders import SharedReminders
from emma.features.tools import calls
from emma.features.tools.chat import NoArguments
from emma.features.tools.values import OutsideCall
from emma.features.web.settings import WebSettings
from emma.features.web.weather import forecast_for
from emma.homes import notes
from emma.homes.tables.reminders import Reminder
from emma.homes.transaction import HomeTransaction
from emma.text.languages import plain

MOST_LINES = 15  # Of reminders, and of promises
TODAYS = "next_at < :end AND paused_at IS NULL AND NOT is_prompt ORDER BY next_at LIMIT :most"
# Only a message that asks for nothing else. Other wordings reach the model, which has the tool.
ASKING = re.compile(
    r"""(?x) /briefing
    | (?:please\ )? (?:(?:give|send|show)\ me\ )? (?:(?:my|the|a|today's)\ )? (?:(?:morning|daily)\ )?
      briefing (?:,?\ please)?
    | (?:(?:gi|send|vis)\ meg\ )? (?:dagens\ oversikt|morgen(?:oversikt|brief(?:ing)?)(?:en)?(?:\ min)?)
    | (?:今日の|朝の)?ブリーフィング (?:を?(?:お願い(?:します)?|ください))?
    | 請?(?:給我)?(?:今天的|今日|早安|晨間)簡報
    | (?:ขอ)?สรุป(?:ประจำวัน|ยามเช้า|ตอนเช้า)(?:หน่อย)?(?:ค่ะ|ครับ)?"""
)


def asks_for_briefing(words: str) -> bool:
    return len(words) <= LONGEST_ANSWER and bool(ASKING.fullmatch(plain(words).strip(" .!?。")))


@dataclass(frozen=True)
class Briefing:
    reader: CalendarReader
    settings: WebSettings

    def ability(self) -> Ability:
        async def run(context: Context, given: object) -> str:
            return await self.written(context)

        purpose = "Get today's events, reminders, promises and weather."
        tool = Tool("briefing", purpose, NoArguments, run, outside=Level.OPEN)

        async def tools_for(context: Context) -> list[Tool[Any]]:
            is_on = self.reader.toolbox.switches.admit(context.caller, "briefing")
            return [tool] if is_on and calls.can_give_receipts(context) else []

        command = Command("briefing", "", Phrase("Today's events, reminders, promises and weather"), run)
        return Ability(commands=[command], tools_for=tools_for)

    def act_for(self, context: Context) -> Act | None:
        """Returns the briefing for a message that asks just for it. A scheduled prompt has a preamble."""
        turn = context.turn
        words = turn.words if turn.store else turn.words.rpartition("\n\n")[2]
        if not asks_for_briefing(words):
            return None
        is_alone = (
            len(turn.said) == 1
            and turn.said[0].role == "user"
            and not (turn.said[0].attachments or turn.said[0].images)
        )
        is_a_programs = turn.is_client_task or turn.client_tools or not calls.can_give_receipts(context)
        is_on = self.reader.toolbox.switches.admit(context.caller, "briefing")
        return Act(partial(self.written, context)) if is_on and is_alone and not is_a_programs else None

    async def written(self, context: Context) -> str:
        self.reader.toolbox.switches.require(context.caller, "briefing")
        say, profile = context.say, await context.home.state.read(read_profile)
        zone = time_zone(profile)
        today = TimeSpan.of_days(datetime.now(zone).date(), 1, zone)
        events, weather = await asyncio.gather(
            self._events(context, today), self._weather(context, profile.get("location"))
        )

        def read(tx: HomeTransaction) -> tuple[list[Reminder], list[notes.Note]]:
            end = today.end.timestamp()
            reminders = tx.select(Reminder, TODAYS, end=end, most=MOST_LINES)
            return reminders, notes.select(tx, DUE, MOST_LINES, kind="promise", until=end - 1)

        def due(promise: notes.Note) -> str:
            return f" ({say.day(datetime.fromtimestamp(promise.due, zone).date())})" if promise.due else ""

        reminders, promises = await context.home.state.read(read)
        shared = SharedReminders(self.reader.calendars.spaces, self.reader.calendars.homes)
        coming = [(each.next_at or 0, each.name) for each in reminders]
        coming += await shared.due_before(context, today.end.timestamp())
        sections = {
            say("Events"): events,
            say("Reminders"): "\n".join(
                f"- {datetime.fromtimestamp(at, zone):%H:%M} {' '.join(text.split())}"
                for at, text in sorted(coming)[:MOST_LINES]
            ),
            say("Promises"): "\n".join(f"- {promise.text}{due(promise)}" for promise in promises),
        }
        parts = [f"**{title}**\n{lines}" for title, lines in sections.items() if lines]
        parts = parts or [say("I know of nothing that is due today.")]
        return "\n\n".join(filter(None, [f"**{say.day(today.start.date())}**", *parts, weather]))

    async def _events(self, context: Context, today: TimeSpan) -> str:
        if not (calendars := await self.reader.visible(context)):
            return ""
        answer = await self.reader.listed(context, calendars, today)
        await calls.take_in(context, OutsideCall("calendar", {}), answer)
        return answer.text

    async def _weather(self, context: Context, place: str | None) -> str:
        say = context.say
        if not self.reader.toolbox.switches.admit(context.caller, "weather"):
            return ""
        if not place:
            return say("For the weather too, tell me where you are: `/profile location TOWN`.")
        try:
            forecast = await forecast_for(self.settings, place, say.language)
        except EmmaError as error:
            return say(
                "I could not get the weather in {place}. {cause}", place=calls.as_code(place), cause=error.phrase
            )
        return "\n".join(
            [say("Weather for {place}, from Open-Meteo.", place=forecast.place), *forecast.day_lines(say)[:1]]
        )
