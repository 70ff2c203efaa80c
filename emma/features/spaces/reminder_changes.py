"""Moves and finishes a shared reminder. What a recipient does holds for them alone, and its sender is not told."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from emma.base.errors import Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.reminders import schedule
from emma.features.reminders.schedule import Schedule
from emma.features.spaces.contents import Contents, Edit, Entry, Ringing
from emma.features.spaces.deeds import CANNOT_UNDO, undo_if_direct
from emma.features.spaces.door import Space
from emma.features.spaces.reminders import SharedReminders, after_next, reminder_line
from emma.features.spaces.showing import readers_zone
from emma.features.topics import id_numbered, short_number
from emma.text.languages import plain

RESTORE = "restore_shared_reminder"
NO_SUCH_REMINDER = Phrase("You have no such reminder.")


@dataclass(frozen=True)
class Pending:
    """A shared reminder that is still to ring, as one caller has it."""

    space: Space
    entry: Entry
    ringing: Ringing

    @property
    def is_callers(self) -> bool:
        """Whether they may change it for everyone: its sender may, and anyone in the group chat that owns it."""
        return self.entry.author == self.space.author or not self.space.name


@dataclass(frozen=True)
class SharedChanges:
    reminders: SharedReminders

    async def pending(self, context: Context, wanted: Callable[[Entry], bool]) -> list[Pending]:
        coming = await self.reminders.coming(context.caller, await self.reminders.spaces.of(context), wanted)
        return [Pending(space, entry, entry.ringing) for space, entry in coming if entry.ringing]

    async def numbered(self, context: Context, word: str) -> Pending | None:
        """Returns the one that an id, or its short number, stands for."""
        said = plain(word.strip("`#"))
        found = await self.pending(context, lambda entry: said in (entry.id, short_number(entry.id)))
        by_id = {each.entry.id: each for each in found}
        return by_id.get(id_numbered(said, by_id, "/reminders"))

    async def move(self, context: Context, pending: Pending, when: str | Schedule) -> str:
        """Gives the caller's own a new time, on their clock."""
        now, zone = time.time(), await readers_zone(self.reminders.homes, context)
        timetable = schedule.parse(when, now, zone)
        timing = {"next_at": timetable.first(now, zone), "schedule": timetable, "zone": str(zone), "excused": ()}
        line = await self._retime(context, pending, timing)
        await _undo_to(context, pending)
        return context.say("Moved. {line}", line=line)

    async def finish(self, context: Context, pending: Pending) -> str:
        """Marks it done. One that repeats goes on, less its next firing."""
        ringing, say = pending.ringing, context.say
        if not (next_at := after_next(ringing)):
            await self.drop(context, pending)
            return say("Marked done: {name}", name=pending.entry.text)
        if pending.is_callers:
            await self._retime(context, pending, {"next_at": next_at, "excused": ()})
            await _undo_to(context, pending)
        else:
            await _change(pending, lambda now: replace(now, excused=(*now.excused, pending.space.author)))
            await _cannot_undo(context)
        (now,) = await self.pending(context, lambda entry: entry.id == pending.entry.id)
        line = reminder_line(context, now.entry, await readers_zone(self.reminders.homes, context))
        return say("Marked done for this time. The next is {line}", line=line)

    async def drop(self, context: Context, pending: Pending) -> str:
        await self.reminders.drop(context.caller, [pending.space], pending.entry.id)
        await _cannot_undo(context)
        if pending.is_callers:
            return context.say("Cancelled: {name}", name=pending.entry.text)
        return context.say("Declined, and its sender is not told: {text}", text=pending.entry.text)

    async def restore(self, context: Context, was: dict[str, Any]) -> str:
        if not (was and (pending := await self.numbered(context, was["id"]))):
            return context.say(CANNOT_UNDO)
        if was["next_at"] <= time.time():
            raise Invalid(Phrase("Its earlier time has passed, so I have left it as it is."))
        timetable = msgspec.convert(was["schedule"], Schedule)
        timing = {"next_at": was["next_at"], "schedule": timetable, "zone": was["zone"]}
        return context.say("Undone. {line}", line=await self._retime(context, pending, timing))

    async def _retime(self, context: Context, pending: Pending, timing: dict[str, Any]) -> str:
        entry = await _change(pending, lambda now: replace(now, **timing))
        context.topic.is_about("reminder", entry.id)
        return reminder_line(context, entry, await readers_zone(self.reminders.homes, context))


async def _cannot_undo(context: Context) -> None:
    await undo_if_direct(context, RESTORE, {})


async def _undo_to(context: Context, pending: Pending) -> None:
    was = {name: getattr(pending.ringing, name) for name in ("next_at", "schedule", "zone")}
    await undo_if_direct(context, RESTORE, {"id": pending.entry.id, **was})


async def _change(pending: Pending, change: Callable[[Ringing], Ringing]) -> Entry:
    def changing(contents: Contents) -> Edit:
        if not ((entry := contents.entries.get(pending.entry.id)) and entry.ringing and entry.ringing.next_at):
            raise NotFound(NO_SUCH_REMINDER)
        return Edit(changed=[replace(entry, ringing=change(entry.ringing))])

    edit = await pending.space.change(changing, follows_up=pending.is_callers, as_reader=not pending.is_callers)
    return edit.changed[0]
