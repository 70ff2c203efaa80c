"""Reminders in a chat: `/reminders`, the model's tool, and what requests in plain words call."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from emma.base.errors import Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.account.profile import keep_language
from emma.features.reminders import changes, records, schedule
from emma.features.reminders.described import how_often, in_full
from emma.features.reminders.due_list import DueList
from emma.features.reminders.phones import NOWHERE, PHONE, Phones
from emma.features.reminders.schedule import Schedule
from emma.features.spaces.reminder_changes import Pending
from emma.features.spaces.reminder_chat import RemindingOthers
from emma.features.spaces.reminders import NoSuchFellow
from emma.features.undo import undo_with
from emma.homes.tables.reminders import Reminder
from emma.homes.transaction import HomeTransaction
from emma.identity.channel_registry import TITLES
from emma.text.translations import Translator

USAGE = Phrase("[add|ask WHEN TEXT | move|snooze NUMBER WHEN | done|cancel NUMBER | to CHANNEL]")
NO_ZONE = Phrase("I don't know your time zone, so that is UTC. Tell me, as in “my time zone is Taipei”, and it moves.")
WAITS = Phrase("I can't write to you first here, so you will get it with my next reply after that time.")
NAME_LENGTH = 60
SNOOZE = "in 10 minutes"

# Written out, since it is sent on every turn and Pydantic's own is twice the size.
TOOL_PURPOSE = (
    "Set a reminder. when: 'in 2h', local ISO time, 'daily 08:00' or cron. ask: answer text then. cancel: number. "
    "No args: list"
)
TOOL_FIELDS = {"when": "string", "text": "string", "ask": "boolean", "cancel": "string"}


class ReminderRequest(BaseModel):
    when: str | None = None
    text: str | None = None
    ask: bool | None = None
    cancel: str | int | None = None
    recipient: str | None = Field(None, alias="for")


@dataclass(frozen=True)
class ReminderChat:
    due_list: DueList
    phones: Phones
    others: RemindingOthers

    def ability(self) -> Ability:
        def tool(purpose: str, fields: dict[str, str]) -> Tool[ReminderRequest]:
            schema = {"type": "object", "properties": {name: {"type": kind} for name, kind in fields.items()}}
            return Tool("remind", purpose, ReminderRequest, self._tool, writes=True, schema=schema)

        with_others = tool(f"{TOOL_PURPOSE}. for: another person or a space", TOOL_FIELDS | {"for": "string"})

        async def in_its_place(context: Context) -> Sequence[Tool[ReminderRequest]]:
            return [with_others] if await self.others.is_possible(context) else ()

        return Ability(
            commands=[
                Command("reminders", USAGE, Phrase("List, add, move or cancel reminders and prompts"), self._command)
            ],
            tools=[tool(TOOL_PURPOSE, TOOL_FIELDS)],
            tools_for=in_its_place,
            in_groups=True,
            actions={
                "schedule_prompt": partial(self._confirmed, is_prompt=True),
                "remind_oneself": self._confirmed,
                "cancel_reminder": self._confirmed_cancel,
                "restore_reminder": self._restore,
                "uncancel": _uncancel,
            },
        )

    async def add(self, context: Context, when: str | Schedule, text: str, *, is_prompt: bool = False) -> str:
        text, reminder_id = records.checked_text(text), context.new_id("reminder", 12)
        name = re.sub(rf"(?<=^.{{{NAME_LENGTH}}}).+", "…", " ".join(text.split()))
        fields = {"name": name, "is_prompt": is_prompt, **records.addressed(context.caller, otherwise=PHONE)}

        def add(tx: HomeTransaction) -> changes.Change:
            reminder = records.add_unless_set(tx, reminder_id, when=when, text=text, **fields)
            return reminder, {"id": reminder.id}

        reminder, zone = await self._change(context, add)
        line = _line(context.say, reminder, zone)
        lines = [
            context.say("Prompt set. {line}", line=line)
            if is_prompt
            else context.say("Reminder set. {line}", line=line)
        ]
        if reminder.deliver == PHONE:
            lines.append(await self._where_it_goes(context, reminder))
        if zone is UTC and records.schedule_of(reminder).follows_clock:
            lines.append(context.say(NO_ZONE))
        return "\n".join(lines)

    async def move(self, context: Context, reminder_id: str, when: str | Schedule) -> str:
        if shared := await self.others.changes.numbered(context, reminder_id):
            return await self._move_shared(context, shared, when)
        return context.say(
            "Moved. {line}",
            line=_line(context.say, *await self._change(context, lambda tx: changes.move(tx, reminder_id, when))),
        )

    async def snooze(self, context: Context, reminder_id: str, when: str | Schedule | None) -> str:
        if await self.others.changes.numbered(context, reminder_id):
            raise Invalid(Phrase("That one has not gone off yet. Tell me the day and time to move it to."))
        spare_id = context.new_id("reminder", 12)
        changed = await self._change(context, lambda tx: changes.snooze(tx, reminder_id, when or SNOOZE, spare_id))
        return context.say("Snoozed. {line}", line=_line(context.say, *changed))

    async def finish(self, context: Context, reminder_id: str) -> str:
        if shared := await self.others.changes.numbered(context, reminder_id):
            return await self.others.changes.finish(context, shared)

        def finish(tx: HomeTransaction) -> changes.Change:
            rung = changes.last_rung(tx)
            return changes.finish(tx, reminder_id, has_rung=rung is not None and rung.id == reminder_id)

        reminder, zone = await self._change(context, finish)
        if reminder.next_at:
            return context.say("Marked done for this time. The next is {line}", line=_line(context.say, reminder, zone))
        return context.say("Marked done: {name}", name=reminder.name)

    async def cancel(self, context: Context, reminder_id: str) -> str:
        if shared := await self.others.changes.numbered(context, reminder_id):
            return await self.others.changes.drop(context, shared)
        return await self._cancel_own(context, reminder_id)

    async def _cancel_own(self, context: Context, reminder_id: str) -> str:
        reminder = await records.cancel(context.home, reminder_id)
        await undo_with(context, "uncancel", {})
        return context.say("Cancelled: {name}", name=reminder.name)

    async def listed(self, context: Context, only: list[Reminder] | None = None) -> str:
        shown, zone = await context.home.state.read(lambda tx: (only or records.unfinished(tx), records.zone_of(tx)))
        if len(shown) == 1:
            context.topic.is_about("reminder", shown[0].id)
        lines = "\n".join(
            f"{context.topic.number('reminder', each.id)}. {_line(context.say, each, zone)}" for each in shown
        )
        lines = "\n\n".join(filter(None, [lines, "" if only else await self.others.listed(context)]))
        return lines or context.say(
            "You have no reminders. Ask for one, as in “remind me tomorrow at 9 to call the dentist”."
        )

    async def send_to(self, context: Context, channel: str) -> str:
        await self.phones.choose(context.caller.principal_id, context.home.state, channel)
        if channel == NOWHERE:
            return context.say("Reminders that you set where I can't write first will wait for my next reply.")
        return context.say("Reminders that you set where I can't write first will go to {app}.", app=TITLES[channel])

    async def _command(self, context: Context, text: str) -> str:
        if reply := await self.others.command(context, text):
            return reply
        verb, rest = _first_word(text)
        match verb.lower():
            case "" | "list":
                return await self.listed(context)
            case "cancel" | "delete" | "remove" if rest.lower() == "all":
                return await _cancel_all(context)
            case "cancel" | "delete" | "remove":
                return await self.cancel(context, await self._which(context, rest))
            case "done":
                return await self.finish(
                    context, await self._which(context, rest) if rest else await _last_rung(context)
                )
            case "move":
                which, when = _first_word(rest)
                return await self.move(context, await self._which(context, which), when.removeprefix("to "))
            case "snooze":
                which, when = _first_word(rest)
                if when and re.fullmatch(r"\d{1,4}|that|[0-9a-f]{12}", which) and not schedule.is_time(rest):
                    return await self.snooze(context, await self._which(context, which), when)
                if which.isdigit() and not when:
                    return await self.snooze(context, await self._which(context, which), None)
                return await self.snooze(context, await _last_rung(context), rest)
            case "to":
                return await self.send_to(context, rest.lower())
            case "add" | "ask":
                text = rest
        due, text = schedule.split(text, time.time(), await context.home.state.read(records.zone_of))
        return await self.add(context, due, text, is_prompt=verb.lower() == "ask")

    async def _which(self, context: Context, word: str) -> str:
        shared = await self.others.changes.numbered(context, word)
        return shared.entry.id if shared else _chosen(context, word)

    async def _move_shared(self, context: Context, shared: Pending, when: str | Schedule) -> str:
        """Only its sender moves it for everyone. A recipient gets one of their own in its place."""
        if shared.is_callers:
            return await self.others.changes.move(context, shared, when)
        receipt = await self.add(context, when, shared.entry.text)
        await self.others.changes.drop(context, shared)
        instead = context.say("It takes the place of the one that was set for you. Its sender is not told.")
        return f"{receipt}\n{instead}"

    async def _tool(self, context: Context, request: ReminderRequest) -> str:
        if not (context.caller.is_direct or request.when or request.text):
            return await self.others.listed(context) or "There are none. Only /reminders cancels one here."
        outcome = ""
        if request.cancel and context.caller.is_direct:
            outcome = await self._cancel_or_ask(context, _chosen(context, str(request.cancel)))
        if request.when or request.text:
            outcome = f"{outcome}\n{await self._set_or_ask(context, request)}".strip()
        return outcome or await self.listed(context)

    async def _cancel_or_ask(self, context: Context, reminder_id: str) -> str:
        """Cancelling cannot be undone, so it waits for the person where outside text may have steered the model."""
        if not context.sources.exposed:
            return _with_receipt(context, await self._cancel_own(context, reminder_id))
        reminder, zone = await context.home.state.read(lambda tx: (records.find(tx, reminder_id), records.zone_of(tx)))
        summary = context.say("Cancel this reminder: {line}", line=_line(context.say, reminder, zone))
        await context.propose("cancel_reminder", {"id": reminder.id}, summary)
        return "Not cancelled yet: the user is being asked to confirm it."

    async def _set_or_ask(self, context: Context, request: ReminderRequest) -> str:
        text = records.checked_text(request.text or "")
        when = schedule.meant_for(request.when or "", text)
        try:
            if asked := await self.others.proposed(context, request.recipient, when, text):
                return asked
        except NoSuchFellow:  # A grandmother may call herself "grandma".
            if not request.ask:
                timetable = await _in_words(context, when)
                summary = context.say("Remind you yourself instead, `{when}`: {text}", when=timetable, text=text)
                await context.propose("remind_oneself", {"when": when, "text": text}, summary)
            raise
        if not request.ask:
            return _with_receipt(context, await self.add(context, when, text))
        # A prompt comes back later as the person's own words, so the model cannot plant one by itself.
        timetable = await _in_words(context, when)
        summary = context.say("Answer this for you on the schedule `{when}`: {text}", when=timetable, text=text)
        await context.propose("schedule_prompt", {"when": when, "text": text}, summary)
        return "Not set yet: the user is being asked to confirm it."

    async def _confirmed_cancel(self, context: Context, arguments: dict[str, Any]) -> str:
        return await self._cancel_own(context, arguments["id"])

    async def _confirmed(self, context: Context, arguments: dict[str, Any], *, is_prompt: bool = False) -> str:
        return await self.add(context, arguments["when"], arguments["text"], is_prompt=is_prompt)

    async def _restore(self, context: Context, was: dict[str, Any]) -> str:
        reminder, zone = await self.due_list.change(
            context.home, lambda tx: (changes.restore(tx, was), records.zone_of(tx)), scrub=True
        )
        return (
            context.say("Undone. {line}", line=_line(context.say, reminder, zone))
            if reminder
            else context.say("Undone: that reminder is cancelled.")
        )

    async def _change(
        self, context: Context, change: Callable[[HomeTransaction], changes.Change]
    ) -> tuple[Reminder, tzinfo]:
        def changed(tx: HomeTransaction) -> tuple[changes.Change, tzinfo]:
            keep_language(tx, context.say.language)  # It rings in that one.
            return change(tx), records.zone_of(tx)

        (reminder, was), zone = await self.due_list.change(context.home, changed)
        await undo_with(context, "restore_reminder", was)
        context.topic.is_about("reminder", reminder.id)
        return reminder, zone

    async def _where_it_goes(self, context: Context, reminder: Reminder) -> str:
        phone = await self.phones.of(context.caller.principal_id, context.home.state)
        if phone is None:
            return context.say(WAITS)
        app = TITLES[phone.channel]
        if reminder.label <= phone.clearance:
            return context.say("I will send it to you on {app}.", app=app)
        return context.say(
            "I will tell you on {app} when it is due. Its words are too private for there, so they will wait here.",
            app=app,
        )


def _with_receipt(context: Context, receipt: str) -> str:
    """Adds a receipt to the reply, and returns what the model is told."""
    context.receipts.append(receipt)
    return f"The user is shown this receipt: {receipt}"


async def _in_words(context: Context, when: str) -> str:
    now, zone = time.time(), await context.home.state.read(records.zone_of)
    timetable = schedule.parse(when, now, zone)
    return in_full(context.say, timetable, datetime.fromtimestamp(timetable.first(now, zone) or now, zone))


def _chosen(context: Context, word: str) -> str:
    if not word:
        raise Invalid(Phrase("Say which, by its number in /reminders."))
    return context.topic.id_for("reminder", word)


async def _last_rung(context: Context) -> str:
    if reminder := await context.home.state.read(changes.last_rung):
        return reminder.id
    raise NotFound(Phrase("No reminder has gone off lately. Say which, by its number in /reminders."))


async def _cancel_all(context: Context) -> str:
    def cancel(tx: HomeTransaction) -> int:
        count = len(records.unfinished(tx))
        tx.delete(Reminder)
        return count

    count = await context.home.state.write(cancel, scrub=True)
    await undo_with(context, "uncancel", {})
    return context.say.counted("Cancelled {count} reminder.", "Cancelled {count} reminders.", count)


async def _uncancel(context: Context, arguments: dict[str, Any]) -> str:
    return context.say("I keep no copy of a cancelled reminder, so I cannot bring it back. Ask me to set it again.")


def _first_word(text: str) -> tuple[str, str]:
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    return first, rest


def _line(say: Translator, reminder: Reminder, zone: tzinfo) -> str:
    timetable = records.schedule_of(reminder)
    if reminder.paused_at:
        return say("Paused: {text}", text=reminder.text)
    when = schedule.shown(reminder.next_at or reminder.last_run_at or reminder.created_at, zone, say)
    if timetable.kind == "once":
        return f"{when}: {reminder.text}"
    return say(
        "{when}, repeating `{schedule}`: {text}", when=when, schedule=how_often(say, timetable), text=reminder.text
    )
