"""The part of `/reminders`, and of the model's `remind`, that concerns other people."""

import time
from dataclasses import dataclass

from emma.base.errors import Invalid, NotFound, Refused
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.reminders import schedule
from emma.features.reminders.schedule import Schedule
from emma.features.requests.recognising import time_in_answer
from emma.features.spaces.commands import first_word
from emma.features.spaces.deeds import Deed, Deeds
from emma.features.spaces.recognising import cued, readings
from emma.features.spaces.reminder_changes import SharedChanges
from emma.features.spaces.reminders import addressees
from emma.features.spaces.showing import readers_zone
from emma.features.spaces.tools import ASKED
from emma.identity.people import folded

ONESELF = ("", "me", "myself", "self", "user", "the user", "you")
MOST_WORDS_IN_A_NAME = 4


@dataclass(frozen=True)
class RemindingOthers:
    deeds: Deeds
    changes: SharedChanges

    async def is_possible(self, context: Context) -> bool:
        return bool(await self.deeds.spaces.of(context))

    async def listed(self, context: Context) -> str:
        return await self.deeds.reminders.listed(context)

    async def command(self, context: Context, text: str) -> str | None:
        """Returns the reply, or None if the command is about the person's own reminders."""
        reminders, say, caller, (verb, rest) = self.deeds.reminders, context.say, context.caller, first_word(text)
        if verb == "decline" or (verb in ("cancel", "delete", "remove", "move", "done") and not caller.is_direct):
            number, when = first_word(rest)
            if not (pending := await self.changes.numbered(context, number)):
                raise NotFound(Phrase("Say which, by its number in /reminders."))
            if verb == "move":
                return await self.changes.move(context, pending, when.removeprefix("to "))
            return await (self.changes.finish if verb == "done" else self.changes.drop)(context, pending)
        if not caller.is_direct:
            if not await self.is_possible(context):
                return None
            if verb in ("", "list"):
                return await reminders.listed_in_group(context)
            return await self._add(context, "", rest if verb == "add" else text)
        if verb == "mute":
            name = await reminders.mute(caller, rest, is_muted=True)
            return say("You will get no reminders or messages from {name}, who is not told of this.", name=name)
        if verb == "unmute":
            name = await reminders.mute(caller, rest, is_muted=False)
            return say("Reminders and messages from {name} will reach you again.", name=name)
        return await self._add(context, *await self._leading_name(context, rest)) if verb == "for" else None

    async def proposed(self, context: Context, name: str | None, when: str, text: str) -> str | None:
        """Proposes a model's reminder, unless it is the person's own. A small model may leave out whom they named."""
        name = await self._named_by_the_person(context) if name is None else name
        is_own = folded(name) in (*ONESELF, folded(context.caller.name))
        if is_own and context.caller.is_direct:
            return None
        reminders = self.deeds.reminders
        try:
            to = await reminders.addressee(context, name)
        except (NotFound, Refused) as error:
            context.receipts.append(context.say.text(error.phrase))  # Whatever the model makes of it
            raise
        timetable = schedule.parse(when, time.time(), await readers_zone(reminders.homes, context))
        await self.deeds.propose(context, Deed("remind", to.space.id, (text,), "", to.principal_id, timetable))
        return ASKED

    async def _named_by_the_person(self, context: Context) -> str:
        if not (wordings := cued(context.turn.words, has_spaces=False)):
            return ""
        known = await addressees(await self.deeds.spaces.of(context))
        names = (each.said["who"] for each in readings(context.turn.words, wordings, known, ()) if each.as_own)
        return next((name for name in names if not time_in_answer(name)), "")

    async def _add(self, context: Context, name: str, words: str) -> str:
        reminders, now = self.deeds.reminders, time.time()
        to, zone = await reminders.addressee(context, name), await readers_zone(reminders.homes, context)
        when, text = schedule.split(words, now, zone)
        timetable: Schedule = schedule.parse(when, now, zone)
        return await self.deeds.carry_out(context, Deed("remind", to.space.id, (text,), "", to.principal_id, timetable))

    async def _leading_name(self, context: Context, text: str) -> tuple[str, str]:
        known, words = await addressees(await self.deeds.spaces.of(context)), text.split(maxsplit=MOST_WORDS_IN_A_NAME)
        if not words:
            raise Invalid(Phrase("Say whom, when and what, as in `/reminders for Bob tomorrow 9:00 Call the school`."))
        count = next((n for n in range(len(words), 1, -1) if folded(" ".join(words[:n])) in known), 1)
        return " ".join(words[:count]), "".join(text.split(maxsplit=count)[count:])
