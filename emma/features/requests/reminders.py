"""Setting and changing reminders in plain words. A time that is unclear is asked about."""

import time
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import partial

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.reminders import changes, records, schedule
from emma.features.reminders.chat import ReminderChat
from emma.features.reminders.schedule import Schedule
from emma.features.requests.acts import Act, AskedWhat, AskedWhen, AskedWhich, saying
from emma.features.requests.matching import share_found, telling_words
from emma.features.requests.recognising import PlainRequest
from emma.features.spaces.contents import Entry
from emma.features.spaces.reminder_changes import Pending
from emma.features.topics import short_number
from emma.homes.tables.reminders import Reminder
from emma.text.languages import plain
from emma.text.times.finding import minding_waking
from emma.text.times.when import When, after

CHANNELS = {"ライン": "line", "ไลน์": "line", "テレグラム": "telegram"} | dict.fromkeys(
    ("e-post", "メール", "信箱", "อีเมล"), "email"
)


@dataclass(frozen=True)
class ReminderRequests:
    chat: ReminderChat

    async def act_for(self, context: Context, request: PlainRequest) -> Act | None:
        match request.intent:
            case "reminders":
                return Act(partial(self.chat.listed, context))
            case "send_to":
                return Act(partial(self.chat.send_to, context, CHANNELS.get(request.what) or plain(request.what)))
            case "remind" if not request.what and (rung := await _just_rung(context)):
                return self.changing(context, replace(request, intent="snooze"), rung.id)
            case "remind":
                return Act(partial(self._set, context, request))
        shared = await self._shared_meant(context, request)
        is_singled_out = shared and (request.number or shared[0].entry.id == context.topic.that_one("reminder"))
        own = [] if is_singled_out and not request.what else await _meant(context, request)
        if request.intent in ("done", "snooze") and any(each.next_at is None for each in own):
            shared = []  # It is about the one that has just rung.
        if len(ids := [*(each.id for each in own), *(each.entry.id for each in shared)]) == 1:
            return self.changing(
                context, replace(request, intent="move") if shared and _is_put_off(request) else request, ids[0]
            )
        if ids:
            return Act(partial(self._ask_which, context, request, own, shared))
        return (
            saying(context, Phrase("I can't find that reminder. Ask me for your reminders."))
            if request.is_sure
            else None
        )

    def changing(self, context: Context, request: PlainRequest, reminder_id: str) -> Act:
        if request.intent in ("move", "snooze"):
            return Act(partial(self._retime, context, request, reminder_id))
        return Act(partial(self.chat.finish if request.intent == "done" else self.chat.cancel, context, reminder_id))

    async def _shared_meant(self, context: Context, request: PlainRequest) -> list[Pending]:
        """Returns the reminders from or for others that a request can be about."""
        topic, pending = context.topic, partial(self.chat.others.changes.pending, context)
        if request.number:
            listed = _listed_id(context, request)
            return await pending(lambda entry: entry.id == listed)
        if request.what:
            words = telling_words(request.what, request.language)

            def is_named(entry: Entry) -> bool:
                return short_number(entry.id) == plain(request.what) or share_found(words, entry.text) == 1

            return await pending(is_named)
        if request.needs_a_ring or await _just_rung(context):
            return []
        if (that_one := topic.that_one("reminder")) and not _is_bare_done(request):
            return await pending(lambda entry: entry.id == that_one)
        return await pending(bool) if request.is_sure and request.intent != "snooze" else []

    async def _set(self, context: Context, request: PlainRequest) -> str:
        when = _schedule(context, AskedWhen(request), await context.home.state.read(records.zone_of))
        if request.what or (request.when and request.when.wait):
            return await self.chat.add(context, when, request.what or request.time_words)
        context.topic.now.question = AskedWhat(request)
        return context.say("What shall I remind you of?")

    async def _retime(self, context: Context, request: PlainRequest, reminder_id: str) -> str:
        zone = await context.home.state.read(records.zone_of)
        if request.intent == "snooze":
            when = _schedule(context, AskedWhen(request, reminder_id), zone) if request.when else None
            return await self.chat.snooze(context, reminder_id, when)
        if (shared := await self.chat.others.changes.numbered(context, reminder_id)) and shared.ringing.schedule:
            timetable, next_at = shared.ringing.schedule, shared.ringing.next_at
        else:
            reminder = await context.home.state.read(lambda tx: records.find(tx, reminder_id))
            timetable, next_at = records.schedule_of(reminder), reminder.next_at
        request = replace(request, when=request.when and _keeping_the_rest(request, timetable, next_at, zone))
        if request.when and request.when.every and request.when.hour is not None:
            request = replace(request, time_words=f"{timetable.display} → {request.time_words}")
        return await self.chat.move(context, reminder_id, _schedule(context, AskedWhen(request, reminder_id), zone))

    async def _ask_which(
        self, context: Context, request: PlainRequest, own: list[Reminder], shared: list[Pending]
    ) -> str:
        context.topic.now.question = AskedWhich(request)
        lines = [await self.chat.listed(context, own)] if own else []
        for each in shared:
            line = await self.chat.others.deeds.reminders.described(context, each.space, each.entry)
            lines.append(f"{context.topic.number('reminder', each.entry.id)}. {line}")
        context.topic.now.about = None
        return context.say("Which one? Give me its number.\n\n{reminders}", reminders="\n".join(lines))


def _schedule(context: Context, asked: AskedWhen, zone: tzinfo) -> Schedule:
    """Returns the schedule that was asked for, or raises with the question to put."""
    request, now = asked.request, time.time()
    found = request.when and schedule.spoken(minding_waking(request.when, request.what), request.time_words, now, zone)
    if found and (found.first(now, zone) or 0) > now:
        return found
    context.topic.now.question = asked
    if found:
        raise Invalid(
            Phrase(
                "That has passed: it is now {now}. When shall I remind you?", now=schedule.shown(now, zone, context.say)
            )
        )
    raise Invalid(Phrase("When shall I remind you? Give me a day and a time, as in “tomorrow at 9”."))


def _keeping_the_rest(request: PlainRequest, timetable: Schedule, next_at: float | None, zone: tzinfo) -> When | None:
    """Fills in what a move leaves unsaid: "to Friday" keeps the hour, and "to 4" keeps the day."""
    said = request.when
    if said is None or next_at is None or said.vague or said.every:
        return said
    was = datetime.fromtimestamp(next_at, zone).replace(tzinfo=None)
    if said.wait and request.is_delay:
        was, said = after(was, said.wait), When()
    if not (said.names_clock or said.wait):
        said = replace(said, hour=was.hour, minute=was.minute, exact=1)
    elif said.hour is not None and len(clocks := said.clocks()) > 1:
        nearest = min(clocks, key=lambda clock: abs(clock.total_seconds() / 3600 - was.hour))
        said = replace(said, hour=nearest.seconds // 3600, minute=nearest.seconds // 60 % 60, exact=1)
    if timetable.kind != "once":
        return schedule.repeating_as(timetable, said, was)
    if said.names_day or said.wait:
        return said
    if said.weeks is not None:
        return replace(said, weekdays=frozenset([was.weekday()]))
    return replace(said, year=was.year, month=was.month, day=was.day) if said.months is None else said


async def _just_rung(context: Context) -> Reminder | None:
    """Returns the reminder that has gone off since Emma's last reply in this chat, or came with it."""
    since = context.topic.before.at
    rung = await context.home.state.read(changes.last_rung)
    is_last_said = rung and ((rung.last_run_at or 0) > since or rung.id == context.topic.before.rang)
    return rung if is_last_said else None


def _listed_id(context: Context, request: PlainRequest) -> str:
    topic = context.topic
    is_listed = topic.last_listed == "reminder" or (request.is_sure and "reminder" in topic.lists)
    return topic.id_for("reminder", str(request.number)) if is_listed else ""


def _is_bare_done(request: PlainRequest) -> bool:
    """A bare "done" straight after setting a reminder only means that the person has finished."""
    return request.intent == "done" and not request.points


def _is_put_off(request: PlainRequest) -> bool:
    """For one that has yet to ring, "put it off until six" is a move."""
    return request.intent == "snooze" and request.when is not None


async def _meant(context: Context, request: PlainRequest) -> list[Reminder]:
    """Returns the person's own reminders that a request can be about."""
    topic, store = context.topic, context.home.state
    if request.number:
        listed_id = _listed_id(context, request)
        return [await store.read(lambda tx: records.find(tx, listed_id))] if listed_id else []
    coming, rung = await store.read(lambda tx: (records.unfinished(tx), changes.last_rung(tx)))
    if request.what:
        words, known = (
            telling_words(request.what, request.language),
            {each.id: each for each in (*coming, rung) if each},
        )
        return [each for each in known.values() if share_found(words, each.text) == 1]
    if just_rung := await _just_rung(context):
        return [just_rung]
    if request.needs_a_ring:
        return []
    if that_one := [each for each in coming if each.id == topic.that_one("reminder") and not _is_bare_done(request)]:
        return that_one
    if request.intent == "snooze" and rung and request.is_sure:
        return [rung]
    return coming if request.is_sure else []
