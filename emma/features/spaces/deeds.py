"""What a conversation can do to a space. A person's own words do it at once, and a model can only propose it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import msgspec
from cachetools import TTLCache
from msgspec import Struct

from emma.base.errors import Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context, how_to_answer
from emma.features.reminders.described import how_often
from emma.features.reminders.schedule import Schedule
from emma.features.spaces import notes
from emma.features.spaces.contents import Entry
from emma.features.spaces.door import Space, Spaces, space_with_id
from emma.features.spaces.lists import SharedList, items_meant
from emma.features.spaces.reminders import Addressee, SharedReminders
from emma.features.spaces.showing import how_many_left, list_called, quoted, readers_zone, with_audience
from emma.features.spaces.tables import SpaceRole
from emma.features.spaces.wording import items_in
from emma.features.topics import MOST_NUMBERED, short_number, with_free_number
from emma.features.turns import Proposed
from emma.features.undo import undo_with
from emma.homes.space_files import group_id_of
from emma.text.search.restatements import Restatements

Verb = Literal["add", "tick", "untick", "remove", "note", "tell", "message", "remind"]
Asker = tuple[str | None, str]  # A group, and a speaker in it

LONGEST_PROPOSAL = 600  # What a person will really read before they share it
WAITS_IN_A_GROUP = 3600
DO, UNDO = "change_space", "undo_in_space"
CANNOT_UNDO = Phrase("I cannot take that back. /spaces, /list and /reminders show what is there now.")
# The same for every speaker, since which spaces and lists they have is not the group's to know.
HOW_TO_TIE = Phrase(
    "This chat has lists of its own. To use a space's lists here instead, its owner can send `/spaces tie NAME`."
)


class Deed(Struct, frozen=True, omit_defaults=True):
    verb: Verb
    space_id: str
    texts: tuple[str, ...]  # A list's items, or one text
    list_name: str = ""
    recipient: str = ""
    when: Schedule | None = None


@dataclass(frozen=True)
class AboutAList:
    """Left open by a reply, so that "add eggs too" means something."""

    space_id: str
    key: str


@dataclass(frozen=True)
class AskedWhichItem:
    deed: Deed


class Deeds:
    def __init__(self, spaces: Spaces, reminders: SharedReminders) -> None:
        self.spaces = spaces
        self.reminders = reminders
        # A group has no home to keep proposals in. They are kept by speaker, since only who asked may confirm.
        self._in_groups = TTLCache[Asker, dict[str, Deed]](float("inf"), WAITS_IN_A_GROUP, time.time)
        self._just_proposed = TTLCache[Asker, list[str]](float("inf"), WAITS_IN_A_GROUP, time.time)

    async def carry_out(self, context: Context, deed: Deed, *, is_steered: bool = False) -> str:
        """Does it, and returns the receipt."""
        say, space = context.say, await self._space(context, deed.space_id)
        if deed.verb == "remind":
            assert deed.when
            to, id = await _addressee(space, deed), context.new_id("entry", 12)
            receipt = await self.reminders.add(context, to, deed.when, deed.texts[0], id=id, is_steered=is_steered)
            await _undo_by(context, deed, [id])
            return receipt
        if deed.verb == "message":
            to, id = await _addressee(space, deed), context.new_id("entry", 12)
            sent = await self.reminders.send(to, deed.texts[0], id=id, is_steered=is_steered)
            await _undo_by(context, deed, [])  # Or "undo" would take back the act before it.
            return say("Told {space}: {text}", space=to.name, text=sent.text)
        if deed.verb in ("note", "tell"):
            how = {"tells": deed.verb == "tell", "is_steered": is_steered}
            note = await notes.keep_note(space, context.new_id("entry", 12), deed.texts[0], **how)
            await space.read([note])
            await _undo_by(context, deed, [note.id])
            words = {"space": await with_audience(context, space), "text": note.text}
            return say("Told {space}: {text}", **words) if note.ringing else say("Kept in {space}: {text}", **words)
        shared = await SharedList.called(space, deed.list_name)
        context.topic.now.question = AboutAList(space.id, shared.key)
        if deed.verb != "add":
            return await _strike(context, shared, deed)
        is_first = not (space.name or (await space.contents()).lists)
        receipt = await _add(context, shared, deed, is_steered)
        is_untied = is_first and len(await self.spaces.of(context)) == 1
        return f"{receipt}\n{say(HOW_TO_TIE)}" if is_untied else receipt

    async def propose(self, context: Context, deed: Deed) -> str:
        """Puts the exact text and its audience to the person, and returns what to say meanwhile."""
        deed = msgspec.structs.replace(deed, texts=tuple(filter(None, map(_plain_to_see, deed.texts))))
        is_too_long = sum(map(len, deed.texts)) > LONGEST_PROPOSAL and deed.verb not in ("tick", "remove")
        if is_too_long or not deed.texts:
            raise Invalid(Phrase("Say what to keep, in at most {most:,} characters.", most=LONGEST_PROPOSAL))
        summary = await self._summary(context, deed)
        if context.caller.is_direct:
            await context.propose(DO, msgspec.to_builtins(deed), summary)
        else:
            waiting = self._in_groups.get(_asker(context), {})
            proposal_id = with_free_number(context.new_id("proposal", 8), list(waiting)[-MOST_NUMBERED:])
            proposed = Proposed(proposal_id, summary)
            # Put anew, or it would lapse with the speaker's first one.
            self._in_groups[_asker(context)] = waiting | {proposed.id: deed}
            context.proposals.append(proposed)
            self._just_proposed[_asker(context)] = [each.id for each in context.proposals]
            context.receipts.append(f"{summary}\n{how_to_answer(proposed.id, context.say)}")
        return ""

    async def message_to(self, context: Context, name: str, text: str) -> Deed:
        to = await self.reminders.addressee(context, name)
        return Deed("message", to.space.id, (text,), recipient=to.principal_id)

    async def confirmed(self, context: Context, arguments: dict[str, Any]) -> str:
        return await self.carry_out(context, msgspec.convert(arguments, Deed), is_steered=context.sources.exposed)

    def just_proposed_in_group(self, context: Context) -> str | None:
        """Returns what a bare "yes" would answer: the one proposal of the speaker's last turn. It is asked once."""
        ids = self._just_proposed.pop(_asker(context), [])
        return ids[0] if len(ids) == 1 else None

    async def decide_in_group(self, context: Context, word: str, *, is_yes: bool) -> str:
        waiting = self._in_groups.get(_asker(context), {})
        meant = [id for id in waiting if word.lower() in (id, short_number(id), "")]
        if len(meant) != 1:
            raise NotFound(Phrase("Nothing of yours is waiting under that id."))
        deed = waiting.pop(meant[0])
        return await self.carry_out(context, deed, is_steered=True) if is_yes else context.say("Dropped.")

    async def undo(self, context: Context, was: dict[str, Any]) -> str:
        space, verb, ids = await self._space(context, was["space"]), was["verb"], was["ids"]
        entries = [entry for id in ids if (entry := (await space.contents()).entries.get(id))]
        if not entries or (verb == "remind" and not await self.reminders.drop(context.caller, [space], ids[0])):
            return context.say(CANNOT_UNDO)
        shared = SharedList(space, entries[0].part_of, entries[0].title)
        if verb in ("note", "tell"):
            await notes.remove(space, ids[0])
        elif verb == "add":
            await shared.remove(ids)
        elif verb != "remind":
            await shared.tick(ids, done=verb == "untick")
        if verb == "tell":
            return context.say(
                "I have removed the note from {space}, but its members already got the message. I cannot unsend it.",
                space=space.title,
            )
        return context.say("Undone in {space}.", space=space.title)

    async def _summary(self, context: Context, deed: Deed) -> str:
        say, space = context.say, await self._space(context, deed.space_id)
        await space.require(SpaceRole.MEMBER)
        words = {"space": await with_audience(context, space), "text": quoted(deed.texts)}
        if deed.when:
            zone, to = await readers_zone(self.reminders.homes, context), await _addressee(space, deed)
            when = say.moment(datetime.fromtimestamp(deed.when.first(time.time(), zone) or 0, zone))
            when += f" ↻ `{how_often(say, deed.when)}`" if deed.when.kind != "once" else ""
            name = to.name if to.principal_id else words["space"]
            summary = say("Remind {name} at {when}: {text}", name=name, when=when, text=words["text"])
        elif deed.verb == "message":
            summary = say("Tell {space}: {text}", space=(await _addressee(space, deed)).name, text=words["text"])
        elif deed.verb in ("note", "tell"):
            tells = deed.verb == "tell"
            summary = say("Tell {space}: {text}", **words) if tells else say("Keep in {space}: {text}", **words)
        else:
            shared = await SharedList.called(space, deed.list_name)
            await space.read((await shared.items())[:1])  # Whoever started it wrote its name.
            if deed.verb != "add":
                with suppress(Invalid):  # Which of several is meant is asked after the yes.
                    await items_named(shared, deed.texts, deed.verb)
            words["list"] = list_called(say, shared)
            summary = {
                "add": say("Add to “{list}” in {space}: {text}", **words),
                "remove": say("Remove from “{list}” in {space}: {text}", **words),
            }.get(deed.verb) or say("Tick off on “{list}” in {space}: {text}", **words)
        own_notes = {key: text for key, text in context.sources.notes.items() if isinstance(key, int)}
        if Restatements(own_notes, recorded=True).sources_in("\n".join(deed.texts), context.turn.words):
            summary += "\n" + say("⚠️ This repeats one of your own notes, which only you can see so far.")
        return summary

    async def _space(self, context: Context, space_id: str) -> Space:
        return space_with_id(await self.spaces.of(context), space_id)


async def items_named(shared: SharedList, words: Sequence[str], verb: Verb) -> list[Entry]:
    """Returns the items that some words name, all or none."""
    found: list[Entry] = []
    for piece, meant in await _fitting(shared, words, verb):
        if not meant:
            raise NotFound(Phrase("I find no “{text}” waiting on that list.", text=piece))
        if len(meant) > 1:
            texts = quoted([item.text for item in meant])
            raise Invalid(Phrase("Several items fit: {text}. Please say which, in full.", text=texts))
        found += meant
    return found


async def with_item_chosen(space: Space, deed: Deed, answer: str) -> Deed | None:
    """Returns the deed with the answer in place of the first words that fitted several items, if it picks one."""
    fitting = await _fitting(await SharedList.called(space, deed.list_name), deed.texts, deed.verb)
    unclear, among = next(((piece, meant) for piece, meant in fitting if len(meant) > 1), ("", []))
    if len(chosen := items_meant(answer, among)) != 1:
        return None
    return msgspec.structs.replace(
        deed, texts=tuple(chosen[0].text if each == unclear else each for each, _ in fitting)
    )


async def _fitting(shared: SharedList, words: Sequence[str], verb: Verb) -> list[tuple[str, list[Entry]]]:
    items = [item for item in await shared.items() if verb == "remove" or bool(item.done_at) == (verb == "untick")]
    pieces = ([each] if items_meant(each, items) else items_in(each, splits_at_and=True) for each in words)
    return [(piece, items_meant(piece, items)) for each in pieces for piece in each]


async def _add(context: Context, shared: SharedList, deed: Deed, is_steered: bool) -> str:
    say, space, is_new = context.say, shared.space, not await shared.exists()
    added = await shared.add(deed.texts, lambda: context.new_id("entry", 12), is_steered=is_steered)
    await space.read(added or await shared.items())
    words = {"list": list_called(say, shared), "text": ", ".join([item.text for item in added] or deed.texts)}
    if not added:
        return say("Already on “{list}” in {space}: {text}", space=space.title, **words)
    await _undo_by(context, deed, [item.id for item in added])
    if is_new:
        return say("Started the list “{list}” in {space}: {text}", space=await with_audience(context, space), **words)
    return say("Added to “{list}” in {space}: {text}", space=space.title, **words)


async def _strike(context: Context, shared: SharedList, deed: Deed) -> str:
    say = context.say
    await shared.space.require(SpaceRole.MEMBER)
    try:
        meant = {item.id: item for item in await items_named(shared, deed.texts, deed.verb)}
    except Invalid:
        context.topic.now.question = AskedWhichItem(deed)
        raise
    await (shared.remove(meant) if deed.verb == "remove" else shared.tick(meant, done=deed.verb == "tick"))
    await _undo_by(context, deed, list(meant))
    text = ", ".join(item.text for item in meant.values())
    words = {"list": list_called(say, shared), "space": shared.space.title, "text": text}
    if deed.verb == "untick":
        return say("Added to “{list}” in {space}: {text}", **words)
    if deed.verb == "remove":
        return say("Removed from “{list}” in {space}: {text}", **words)
    return "\n".join([say("Ticked off on “{list}” in {space}: {text}", **words), await how_many_left(say, shared)])


async def _addressee(space: Space, deed: Deed) -> Addressee:
    if not deed.recipient:
        return Addressee(space, space.name)
    if fellow := (await space.fellows()).get(deed.recipient):
        return Addressee(space, fellow.name, fellow.id)
    raise NotFound(Phrase("Nobody in {space} has that name.", space=space.title))


async def undo_if_direct(context: Context, action: str, arguments: dict[str, Any]) -> None:
    """A group has no home to record its last act in."""
    if context.caller.is_direct:
        await undo_with(context, action, arguments)


async def _undo_by(context: Context, deed: Deed, ids: list[str]) -> None:
    await undo_if_direct(context, UNDO, {"space": deed.space_id, "verb": deed.verb, "ids": ids})


def _asker(context: Context) -> Asker:
    return group_id_of(context.caller), context.caller.principal_id


def _plain_to_see(text: str) -> str:
    """Returns a model's text without whatever a reader could overlook, or that would end its code span."""
    return "".join(filter(str.isprintable, " ".join(text.split()))).replace("`", "'")
