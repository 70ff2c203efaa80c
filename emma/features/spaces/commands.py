"""`/spaces` and `/list`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from emma.base.errors import Invalid, NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.spaces import filing, notes
from emma.features.spaces.choosing import NO_SPACES, leading_space, list_choice, the_list
from emma.features.spaces.deeds import AboutAList, Deed, Deeds, Verb
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.lists import SharedList, lists_in
from emma.features.spaces.membership import CODE_DAYS, Memberships, require_direct
from emma.features.spaces.showing import (
    how_many_left,
    list_called,
    readers_zone,
    role_word,
    shown_list,
    shown_notes,
    with_audience,
)
from emma.features.spaces.tables import SpaceRole
from emma.features.spaces.upkeep import NO_SUCH_SPACE
from emma.features.spaces.wording import items_in

SPACES_USAGE = Phrase("[NAME | new NAME | invite NAME | join CODE | note NAME TEXT | leave NAME | help]")
LIST_USAGE = Phrase("[NAME] [add|tick|untick|remove ITEMS | clear]")
HELP = Phrase(
    "- `/spaces new NAME` makes a space, and `/spaces NAME` shows it\n"
    "- `/spaces invite NAME` gives a code for one person. Add `read-only` to let them only read\n"
    "- `/spaces join CODE` and `/spaces leave NAME`\n"
    "- `/spaces note NAME TEXT` keeps a note or an attached file, and `/spaces tell NAME TEXT` also sends it\n"
    "- `/spaces forget NAME NUMBER` removes a note\n"
    "- For owners: `/spaces remove NAME PERSON`, `/spaces role NAME PERSON owner|member|read-only`, "
    "`/spaces label NAME open|private|sensitive` and `/spaces erase NAME`\n"
    "- In a group chat, `/spaces tie NAME` lets that chat use the space, and `/spaces untie NAME` ends that"
)
ROLES = {"read-only": SpaceRole.READER, "readonly": SpaceRole.READER} | {str(role): role for role in SpaceRole}
LIST_VERBS: dict[str, Verb] = {"add": "add", "tick": "tick", "done": "tick", "untick": "untick", "remove": "remove"}
MOST_MEMBERS_SHOWN = 50

InSpace = Callable[[Context, Space, str], Awaitable[str]]


@dataclass(frozen=True)
class SpaceCommands:
    spaces: Spaces
    memberships: Memberships
    deeds: Deeds

    async def run(self, context: Context, text: str) -> str:
        spaces, (verb, rest) = await self.spaces.of(context), first_word(text)
        in_space: dict[str, InSpace] = {
            "invite": self._invite,
            "leave": self._leave,
            "note": self.note,
            "tell": self._tell,
            "forget": self.forget,
            "remove": self._remove,
            "role": self._role,
            "label": self._label,
            "erase": self._erase,
            "untie": self._untie,
        }
        match verb:
            case "" | "list":
                return await self._overview(context, spaces)
            case "help" | "new" if not rest:
                return context.say(HELP)
            case "new" | "add" | "create" if rest:
                return await self._create(context, rest)
            case "join":
                seat = await self.memberships.join(context.caller, rest)
                return await self._welcome(context, seat.id)
            case "tie":
                return await self._tie(context, rest)
        space, rest = leading_space(context, spaces, rest if verb in in_space else text)
        if space is None and verb in ("note", "forget") and not context.caller.is_direct and spaces:
            space = spaces[0]
        if space is None and verb == "invite" and not rest and len(spaces) == 1:
            space = spaces[0]
        if space is None:
            raise NotFound(NO_SUCH_SPACE if spaces else NO_SPACES)
        if verb not in in_space:
            return context.say(HELP) if rest else await self.show(context, space)
        if verb not in ("note", "tell", "forget", "untie"):
            require_direct(context.caller)
        return await in_space[verb](context, space, rest)

    async def run_list(self, context: Context, text: str) -> str:
        spaces = await self.spaces.of(context)
        if not text or not spaces:
            return await self.lists(context, spaces)
        name, verb, rest = await _list_request(spaces, text)
        shared = await the_list(context, await list_choice(spaces, name), may_start=verb == "add")
        if verb == "clear":
            return await self.deeds.carry_out(context, await clearing(shared))
        if verb not in LIST_VERBS:
            return await show_list(context, shared)
        if not rest:
            raise Invalid(Phrase("Name the items too, as in `/list shopping add milk, eggs`."))
        texts = items_in(rest, splits_at_and=False) if verb == "add" else [rest]
        return await self.deeds.carry_out(context, Deed(LIST_VERBS[verb], shared.space.id, tuple(texts), shared.title))

    async def lists(self, context: Context, spaces: Sequence[Space]) -> str:
        say, lists = context.say, await lists_in(spaces)
        if not lists:
            return say("There are no lists yet. Try “add milk to the shopping list”.") if spaces else say(NO_SPACES)
        if len(lists) == 1:
            return await show_list(context, lists[0])
        if len(lists) <= 3:
            return "\n\n".join([await shown_list(say, shared) for shared in lists])
        return "\n".join([f"- {await _list_line(context, each)} ({say.text(each.space.title)})" for each in lists])

    async def show(self, context: Context, space: Space) -> str:
        say = context.say
        parts = [f"**{say.text(space.title)}**"]
        if context.caller.is_direct:
            fellows = list((await space.fellows()).values())
            named = [f"{each.name} ({role_word(say, each.role)})" for each in fellows[:MOST_MEMBERS_SHOWN]]
            parts[0] += f" · {space.seat.label}\n{', '.join(named)}" + " …" * (len(fellows) > len(named))
            if tied := await self.memberships.tied_groups(space):
                parts.append(say.counted("{count} group chat reads it too.", "{count} group chats read it too.", tied))
        lines = [f"- ☑ {await _list_line(context, shared)}" for shared in await lists_in([space])]
        lines += await shown_notes(say, space, await readers_zone(self.deeds.reminders.homes, context))
        return "\n\n".join([*parts, "\n".join(lines) or say("Nothing is kept here yet.")])

    async def note(self, context: Context, space: Space, text: str) -> str:
        message = context.turn.said[-1]
        if not text and (message.attachments or message.images):
            return "\n".join(await filing.keep_files(context, space))
        receipt = await self.deeds.carry_out(context, Deed("note", space.id, (text,)))
        return "\n".join([receipt, *filing.left_out(context, space)])

    async def forget(self, context: Context, space: Space, number: str) -> str:
        await notes.remove(space, number)
        return context.say("Removed from {space}.", space=space.title)

    async def _overview(self, context: Context, spaces: Sequence[Space]) -> str:
        say = context.say
        if not spaces:
            return say(NO_SPACES)
        if not context.caller.is_direct:
            return "\n\n".join([await self.show(context, space) for space in spaces])
        lines = [f"- {await with_audience(context, space)} · {role_word(say, space.seat.role)}" for space in spaces]
        return "\n".join([*lines, "", say("`/spaces NAME` shows what is in one, and `/spaces help` what you can do.")])

    async def _create(self, context: Context, name: str) -> str:
        space = await self.memberships.create(context.caller, name, context.new_id("space", 24))
        return context.say(
            "{space} is ready, with only you in it. Send `/spaces invite {space}` for a code that lets someone in.",
            space=space.name,
        )

    async def _welcome(self, context: Context, space_id: str) -> str:
        for space in await self.spaces.of(context):
            if space.id == space_id:
                return context.say(
                    "You are now in {space}. Its members see your name and what you put there, and nothing else.",
                    space=await with_audience(context, space),
                )
        return context.say("You have joined, but that space is too private for this app. Open it from another.")

    async def _invite(self, context: Context, space: Space, rest: str) -> str:
        code = await self.memberships.invite(context.caller, space, _role_named(rest or "member"))
        return context.say(
            "Ask them to send me this in a direct chat. It lets one person who uses Emma into {space}, "
            "within {days} days.\n\n`/spaces join {code}`",
            space=space.name,
            days=CODE_DAYS,
            code=code,
        )

    async def _leave(self, context: Context, space: Space, rest: str) -> str:
        if len(await space.fellows()) == 1 and not space.seat.is_operators and rest.lower() != "yes":
            return await self._erase(context, space, "")
        await self.memberships.leave(space)
        return context.say("You have left {space}. What you put there stays with its members.", space=space.name)

    async def _tell(self, context: Context, space: Space, text: str) -> str:
        return await self.deeds.carry_out(context, Deed("tell", space.id, (text,)))

    async def _remove(self, context: Context, space: Space, name: str) -> str:
        fellow = await self.memberships.remove(space, name)
        return context.say("{name} is no longer in {space}.", name=fellow.name, space=space.name)

    async def _role(self, context: Context, space: Space, rest: str) -> str:
        name, _, role = rest.rpartition(" ")
        fellow = await self.memberships.set_role(space, name, _role_named(role))
        return f"{space.name}: {fellow.name} ({role_word(context.say, fellow.role)})"

    async def _label(self, context: Context, space: Space, word: str) -> str:
        if word.lower() not in ("open", "private", "sensitive"):
            raise Invalid(HELP)
        await self.memberships.set_label(context.caller, space, label := Level.of_clearance(word))
        return context.say(
            "{space} is now `{label}`. Members have it only in apps cleared for that.", space=space.name, label=label
        )

    async def _erase(self, context: Context, space: Space, rest: str) -> str:
        await space.require(SpaceRole.OWNER)
        if rest.lower() != "yes":
            return context.say(
                "That deletes {space} and all that is in it, for good. To go ahead, send `/spaces erase {space} yes`.",
                space=space.name,
            )
        await self.memberships.erase(space)
        return context.say("{space} is erased.", space=space.name)

    async def _tie(self, context: Context, rest: str) -> str:
        """Warns first, in the same words whether or not there is such a space."""
        name, _, last = rest.rpartition(" ")
        if not rest or context.caller.is_direct:
            raise Invalid(Phrase("Send `/spaces tie NAME` in the group chat that is to read the space."))
        if not name or last.lower() != "yes":
            return context.say(
                "Everyone in this chat, now and later, will be able to read all of {space} and who wrote it, even if "
                "they are not members. Its members will be told. To go ahead, send `/spaces tie {space} yes`.",
                space=rest,
            )
        space = await self.memberships.tie(context.caller, name)
        return context.say("This chat now uses {space}. `/spaces untie {space}` ends that.", space=space.name)

    async def _untie(self, context: Context, space: Space, rest: str) -> str:
        await self.memberships.untie(context.caller, space)
        return context.say("{space} is untied.", space=space.name)


async def show_list(context: Context, shared: SharedList) -> str:
    context.topic.now.question = AboutAList(shared.space.id, shared.key)
    return await shown_list(context.say, shared)


async def clearing(shared: SharedList) -> Deed:
    return Deed("remove", shared.space.id, tuple(item.text for item in await shared.items()), shared.title)


def first_word(text: str) -> tuple[str, str]:
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    return first.lower(), rest


async def _list_request(spaces: Sequence[Space], text: str) -> tuple[str, str, str]:
    """Returns a list's name, a verb and its items. The name may stand before the verb or after it."""
    words = text.split(maxsplit=8)
    at = next((at for at, word in enumerate(words) if word.lower() in (*LIST_VERBS, "clear", "show")), None)
    if at is None:
        return text, "show", ""
    name, verb, rest = " ".join(words[:at]), words[at].lower(), "".join(text.split(maxsplit=at + 1)[at + 1 :])
    if not name and verb in ("show", "clear"):
        return rest, verb, ""
    first, others = [*rest.split(maxsplit=1), "", ""][:2]
    if not name and others:
        choice = await list_choice(spaces, first.rstrip(":"))
        if choice.existing or first.endswith(":") or len(await lists_in(spaces)) != 1:
            return first.rstrip(":"), verb, others
    return name, verb, rest


async def _list_line(context: Context, shared: SharedList) -> str:
    return f"{list_called(context.say, shared)}: {await how_many_left(context.say, shared)}"


def _role_named(word: str) -> SpaceRole:
    if role := ROLES.get(word.lower()):
        return role
    raise Invalid(HELP)
