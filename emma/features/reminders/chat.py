"""`/reminders`, and the model's tool for the same."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any

from pydantic import BaseModel

from emma.base.errors import Invalid
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.reminders import records, schedule
from emma.features.reminders.due_list import DueList
from emma.homes.tables.reminders import Reminder
from emma.homes.transaction import HomeTransaction

USAGE = "[add WHEN TEXT | ask WHEN PROMPT | cancel ID]"
NO_ZONE = "I don't know your time zone, so that is UTC. Set yours, as in `/profile timezone Asia/Taipei`, and it moves."
NAME_LENGTH = 60

# Written out, since it is sent on every turn and Pydantic's own is twice the size.
TOOL_PURPOSE = (
    "Set a reminder. when: 'in 2h', local ISO time, 'daily 08:00' or cron. ask: answer text then. cancel: id. "
    "No args: list"
)
TOOL_FIELDS = {"when": "string", "text": "string", "ask": "boolean", "cancel": "string"}


class ReminderRequest(BaseModel):
    when: str | None = None
    text: str | None = None
    ask: bool | None = None
    cancel: str | None = None


def reminders(due_list: DueList) -> Ability:
    chat = _ReminderChat(due_list)
    schema = {"type": "object", "properties": {name: {"type": kind} for name, kind in TOOL_FIELDS.items()}}
    return Ability(
        commands=[Command("reminders", USAGE, "List, add or cancel reminders and scheduled prompts", chat.command)],
        tools=[Tool("remind", TOOL_PURPOSE, ReminderRequest, chat.tool, writes=True, schema=schema)],
        actions={"schedule_prompt": chat.confirmed},
    )


@dataclass(frozen=True)
class _ReminderChat:
    due_list: DueList

    async def command(self, context: Context, text: str) -> str:
        verb, rest = [*text.split(maxsplit=1), "", ""][:2]
        match verb.lower():
            case "" | "list":
                return await _list(context)
            case "cancel" | "delete" | "remove":
                return await (_cancel_all(context) if rest.lower() == "all" else _cancel(context, rest))
            case "add" | "ask":
                text = rest
        when, text = schedule.split(text, time.time(), await context.home.state.read(records.zone_of))
        return await self._add(context, when, text, is_prompt=verb.lower() == "ask")

    async def tool(self, context: Context, request: ReminderRequest) -> str:
        if request.cancel:
            context.receipts.append(await _cancel(context, request.cancel))
        if request.when or request.text:
            when, text = request.when or "", records.checked_text(request.text or "")
            if request.ask:
                # A prompt comes back later as the person's own words, so the model cannot plant one by itself.
                await context.home.state.read(lambda tx: records.timing(tx, when))
                summary = f"Answer this for you on the schedule `{when}`: {text}"
                await context.propose("schedule_prompt", {"when": when, "text": text}, summary)
                return "Not set yet: the user is being asked to confirm it."
            context.receipts.append(await self._add(context, when, text, is_prompt=False))
        elif not request.cancel:
            return await _list(context)
        return f"The user is shown this receipt: {context.receipts[-1]}"

    async def confirmed(self, context: Context, arguments: dict[str, Any]) -> str:
        return await self._add(context, arguments["when"], arguments["text"], is_prompt=True)

    async def _add(self, context: Context, when: str, text: str, *, is_prompt: bool) -> str:
        text, reminder_id = records.checked_text(text), context.new_id("reminder", 12)
        name = re.sub(rf"(?<=^.{{{NAME_LENGTH}}}).+", "…", " ".join(text.split()))
        fields = {"name": name, "is_prompt": is_prompt, **records.addressed(context.caller)}

        def add(tx: HomeTransaction) -> tuple[Reminder, tzinfo]:
            return records.add(tx, reminder_id, when=when, text=text, **fields), records.zone_of(tx)

        reminder, zone = await self.due_list.change(context.home, add)
        lines = [f"{'Prompt' if is_prompt else 'Reminder'} set. {_line(reminder, zone)}"]
        if reminder.deliver == "local":
            lines.append("I can't write to you first here, so you will get it with my next reply after that time.")
        if zone is UTC and records.schedule_of(reminder).follows_clock:
            lines.append(NO_ZONE)
        return "\n".join(lines)


async def _list(context: Context) -> str:
    listed, zone = await context.home.state.read(lambda tx: (records.unfinished(tx), records.zone_of(tx)))
    lines = "\n".join(f"- {_line(reminder, zone)}" for reminder in listed)
    return lines or "You have no reminders. Add one as in `/reminders add tomorrow 9:00 Call the dentist`."


async def _cancel(context: Context, reminder_id: str) -> str:
    if not reminder_id:
        raise Invalid("Say which, as in `/reminders cancel ID` or `/reminders cancel all`.")
    reminder = await records.cancel(context.home, reminder_id.strip("`"))
    return f"Cancelled: {reminder.name}"


async def _cancel_all(context: Context) -> str:
    def cancel(tx: HomeTransaction) -> int:
        count = len(records.unfinished(tx))
        tx.delete(Reminder)
        return count

    count = await context.home.state.write(cancel, scrub=True)
    return f"Cancelled {count} reminder{'' if count == 1 else 's'}."


def _line(reminder: Reminder, zone: tzinfo) -> str:
    timetable = records.schedule_of(reminder)
    when = "paused" if reminder.paused_at else schedule.shown(reminder.next_at or reminder.last_run_at or 0, zone)
    repeats = "" if timetable.kind == "once" else f", repeating `{timetable.display}`"
    return f"`{reminder.id}` {when}{repeats}: {reminder.text}"
