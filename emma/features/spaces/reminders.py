"""Reminders for a fellow member, for a whole space, and for a group chat.

They stay in the space until they are due. So a sender sees the same whatever the recipient has, declines or mutes.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from msgspec.structs import replace

from emma.base.errors import Conflict, Invalid, NotFound, Refused
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.reminders import schedule
from emma.features.reminders.described import how_often
from emma.features.reminders.schedule import Schedule
from emma.features.spaces.announcing import said_in_group, zone_called
from emma.features.spaces.choosing import the_one
from emma.features.spaces.contents import Contents, Edit, Entry, NewEntry, Ringing
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.membership import NAMELESS_CHAT
from emma.features.spaces.notes import checked_text
from emma.features.spaces.showing import author_of, readers_zone, with_audience
from emma.features.spaces.tables import Mute
from emma.features.spaces.wording import is_everyday_space, space_key
from emma.features.topics import id_numbered, short_number, shortest_names
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.identity.people import folded

LONGEST_REMINDER = 1000
MOST_ACTIVE = 100  # Of one author in one space


class NoSuchFellow(NotFound):
    """Nobody of that name shares a space with the caller."""


@dataclass(frozen=True)
class Addressee:
    space: Space
    name: str
    principal_id: str = ""  # Without one, it is for everyone in the space.


async def addressees(spaces: Sequence[Space]) -> dict[str, list[Addressee]]:
    """Returns, by folded name, a caller's spaces and fellows, by a writable space if any. A first name counts too."""
    found: dict[str, dict[str, Addressee]] = {}
    for space in sorted(spaces, key=lambda each: (not each.may_write, each.seat.label)):
        found.setdefault(space_key(space.name), {}).setdefault(space.id, Addressee(space, space.name))
        for fellow in (await space.fellows()).values():
            for name in {folded(fellow.name), folded(fellow.name).split()[0]}:
                found.setdefault(name, {}).setdefault(fellow.id, Addressee(space, fellow.name, fellow.id))
    return {name: list(alike.values()) for name, alike in found.items()}


async def is_a_fellow(caller: Caller, spaces: Sequence[Space], name: str) -> bool:
    """Returns whether a name is that of another person, to whom the caller can write from this chat."""
    alike = (await addressees(spaces)).get(folded(name), []) if caller.is_direct else []
    return any(each.principal_id not in ("", caller.principal_id) and each.space.may_write for each in alike)


@dataclass(frozen=True)
class SharedReminders:
    spaces: Spaces
    homes: Homes

    async def addressee(self, context: Context, name: str) -> Addressee:
        """Returns whom a name means. The answer is the same for a stranger as for nobody."""
        spaces = await self.spaces.of(context)
        if not context.caller.is_direct:
            return Addressee(_chats_own(spaces), "")
        known = await addressees(spaces)
        alike = known.get(folded(name)) or known.get(space_key(name), [])
        alike = [each for each in alike if folded(each.name) == folded(name)] or alike
        if len(alike := [each for each in alike if each.space.may_write] or alike[:1]) > 1:
            names = context.say.listed([each.name for each in alike], any_of=True)
            raise Invalid(Phrase("Whom do you mean, {names}? Please ask again with the whole name.", names=names))
        writable = [space for space in spaces if space.may_write] or spaces
        if not alike and writable and is_everyday_space(name):  # Such as "everyone"
            space = the_one(context, writable)
            alike = [Addressee(space, space.name)]
        if not alike:
            raise NoSuchFellow(
                Phrase(
                    "I can remind only you and those who share a space with you, and I find no “{name}” among them. "
                    "Nothing is set. /spaces shows who they are.",
                    name=name,
                )
            )
        if not alike[0].space.may_write:
            raise Refused(
                Phrase(
                    "You can only read {space}, so I cannot remind {name} for you. Nothing is set.",
                    space=alike[0].space.title,
                    name=alike[0].name,
                )
            )
        return alike[0]

    async def add(
        self, context: Context, to: Addressee, when: Schedule, text: str, *, id: str, is_steered: bool
    ) -> str:
        """Sets a reminder, at a time on the sender's own clock."""
        say, space, now, zone = context.say, to.space, time.time(), await readers_zone(self.homes, context)
        ringing = Ringing(schedule.parse(when, now, zone).first(now, zone), when, str(zone), to.principal_id)
        if not space.name:
            ringing = replace(ringing, claim=context.caller.claim, language=say.language)
        fields = {"ringing": ringing, "is_steered": is_steered}
        entry = space.new_entry(id, "reminder", checked_text(text, LONGEST_REMINDER), **fields)

        def adding(contents: Contents) -> Edit:
            if sum(each.author == space.author for each in _coming(contents)) >= MOST_ACTIVE:
                raise Conflict(Phrase("There is no room for more reminders there. Cancel some first."))
            return Edit([] if entry.id in contents.entries else [NewEntry(entry)])

        await space.change(adding, follows_up=True)
        await space.read([entry])
        context.topic.is_about("reminder", entry.id)
        whom = to.name if to.principal_id else await with_audience(context, space)
        return "\n".join(
            [
                say("Reminder set for {name}. {line}", name=whom, line=reminder_line(context, entry, zone)),
                say("To cancel it, send `/reminders cancel {number}`.", number=short_number(entry.id)),
            ]
        )

    async def send(self, to: Addressee, text: str, *, id: str, is_steered: bool) -> Entry:
        """Sends words to one fellow member, as a reminder that has no schedule and is due at once."""
        fields = {"ringing": Ringing(time.time(), recipient=to.principal_id), "is_steered": is_steered}
        entry = to.space.new_entry(id, "reminder", checked_text(text, LONGEST_REMINDER), **fields)
        await to.space.change(lambda now: Edit([] if id in now.entries else [NewEntry(entry)]), follows_up=True)
        await to.space.read([entry])
        return entry

    async def coming(
        self, caller: Caller, spaces: Sequence[Space], is_wanted: Callable[[Entry], bool] = bool
    ) -> list[tuple[Space, Entry]]:
        """Returns those that the caller set or will get, soonest first. A group is shown only its own."""
        muted, found = await self.muted(caller) if spaces and caller.is_direct else [], []
        for space in spaces if caller.is_direct else spaces[:1]:
            present = {"", *await space.fellows()}  # One from or for someone who has left will not ring.
            wanted = [
                entry
                for entry in _coming(await space.contents())
                if entry.ringing and caller.principal_id not in entry.ringing.declined and entry.author not in muted
                if not space.name or {entry.author, entry.ringing.recipient} <= present
            ]
            found += [
                (space, entry)
                for entry in await space.read(filter(is_wanted, (_as_due_to(caller, each) for each in wanted)))
            ]
        return sorted(found, key=lambda each: (each[1].ringing and each[1].ringing.next_at) or 0)

    async def due_before(self, context: Context, end: float) -> list[tuple[float, str]]:
        """Returns the times and words of those that the caller will get by then."""

        def is_due(entry: Entry) -> bool:
            ringing = entry.ringing
            return bool(
                ringing and (ringing.next_at or end) < end and ringing.recipient in ("", context.caller.principal_id)
            )

        return [
            (entry.ringing.next_at or 0, f"{entry.text} · {await _route(context, space, entry)}")
            for space, entry in await self.coming(context.caller, await self.spaces.of(context), is_due)
            if entry.ringing
        ]

    async def described(self, context: Context, space: Space, entry: Entry) -> str:
        line = reminder_line(context, entry, await readers_zone(self.homes, context))
        return f"{line} · {await _route(context, space, entry)}"

    async def listed(self, context: Context) -> str:
        say, coming = context.say, await self.coming(context.caller, await self.spaces.of(context))
        numbers = shortest_names(entry.id for _, entry in coming)
        lines = [f"- `{numbers[entry.id]}` {await self.described(context, space, entry)}" for space, entry in coming]
        if lines and context.caller.is_direct:
            how = say("`/reminders decline NUMBER` drops one, and `/reminders mute NAME` stops all from a person.")
            lines += ["", how]
        return "\n".join(lines)

    async def listed_in_group(self, context: Context) -> str:
        await self.hand_over(context)
        return await self.listed(context) or context.say("This chat has no reminders.")

    async def drop(self, caller: Caller, spaces: Sequence[Space], number: str) -> Entry | None:
        """Cancels one that the caller set, or declines another's for them alone. Returns None if there is none."""
        coming = {entry.id: (space, entry) for space, entry in await self.coming(caller, spaces)}
        if not (found := coming.get(id_numbered(number.strip("`#"), coming, "/reminders"))):
            return None
        space, chosen = found
        has_rung = bool(chosen.ringing and chosen.ringing.count)  # Then its recipients have copies.

        def dropping(contents: Contents) -> Edit:
            if not ((entry := contents.entries.get(chosen.id)) and entry.ringing):
                return Edit()
            if entry.author == space.author or not space.name:
                return Edit(dropped=[entry], withdraws=has_rung)
            declined = (*entry.ringing.declined, space.author)
            return Edit(changed=[replace(entry, ringing=replace(entry.ringing, declined=declined))])

        await space.change(dropping, follows_up=has_rung, as_reader=True)
        return chosen

    async def mute(self, caller: Caller, name: str, *, is_muted: bool) -> str:
        """Stops, or lets through again, all that a fellow member sends. Returns their name."""
        fellows = [each for space in await self.spaces.open_to(caller) for each in (await space.fellows()).values()]
        others = [each for each in fellows if each.id != caller.principal_id and folded(each.name) == folded(name)]
        if not others:
            raise NotFound(Phrase("Nobody who shares a space with you has that name."))
        row = {"principal_id": caller.principal_id, "sender_id": others[0].id}
        await self.spaces.directory.note(lambda tx: tx.put(Mute, **row) if is_muted else tx.delete(Mute, **row))
        return others[0].name

    async def muted(self, caller: Caller) -> list[str]:
        mutes = await self.spaces.directory.read(lambda tx: tx.find(Mute, principal_id=caller.principal_id))
        return [mute.sender_id for mute in mutes]

    async def hand_over(self, context: Context) -> None:
        """Adds to a group's reply the reminders that have waited, because its chat cannot be written to unasked."""

        def taking(contents: Contents) -> Edit:
            taken = [(entry, entry.ringing) for entry in _waiting(contents) if entry.ringing]
            context.receipts[:0] = [said_in_group(context.say, entry, at.waits_since or 0) for entry, at in taken]
            return Edit(changed=[replace(entry, ringing=replace(at, waits_since=None)) for entry, at in taken])

        for space in (await self.spaces.of(context))[:1]:
            if await space.read(_waiting(await space.contents())):
                await space.change(taking)


def after_next(ringing: Ringing) -> float | None:
    """Returns the firing that follows the next one."""
    at = ringing.next_at
    return ringing.schedule.following(at, at, zone_called(ringing.zone)) if ringing.schedule and at else None


def _as_due_to(caller: Caller, entry: Entry) -> Entry:
    if entry.ringing and caller.principal_id in entry.ringing.excused:
        return replace(entry, ringing=replace(entry.ringing, next_at=after_next(entry.ringing)))
    return entry


async def _route(context: Context, space: Space, entry: Entry) -> str:
    say, fellows = context.say, await space.fellows()
    recipient = fellows.get(entry.ringing.recipient) if entry.ringing else None
    return f"{author_of(say, entry, fellows)} → {recipient.name if recipient else say.text(space.title)}"


def _chats_own(spaces: Sequence[Space]) -> Space:
    if not spaces:
        raise Invalid(NAMELESS_CHAT)
    return spaces[0]


def _coming(contents: Contents) -> list[Entry]:
    return [e for e in contents.ringing.values() if e.ringing and e.ringing.schedule and e.ringing.next_at]


def _waiting(contents: Contents) -> list[Entry]:
    return [entry for entry in contents.ringing.values() if entry.ringing and entry.ringing.waits_since]


def reminder_line(context: Context, entry: Entry, zone: tzinfo) -> str:
    assert entry.ringing and entry.ringing.next_at and entry.ringing.schedule
    say, timetable = context.say, entry.ringing.schedule
    when = schedule.shown(entry.ringing.next_at, zone, say)
    if timetable.kind == "once":
        return f"{when}: {entry.text}"
    return say("{when}, repeating `{schedule}`: {text}", when=when, schedule=how_often(say, timetable), text=entry.text)
