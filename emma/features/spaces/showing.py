"""Puts spaces, and what is in them, into words for a reader."""

from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

from emma.features.ability import Context
from emma.features.account.profile import Profile, time_zone
from emma.features.reminders.records import zone_of
from emma.features.spaces.contents import OPERATOR, Entry
from emma.features.spaces.door import Space
from emma.features.spaces.lists import SharedList
from emma.features.spaces.roster import Fellow
from emma.features.spaces.tables import SpaceRole
from emma.features.spaces.wording import list_title
from emma.features.topics import shortest_names
from emma.homes.homes import Homes
from emma.text.translations import Translator

FEW_PEOPLE = 6
NOTES_SHOWN, NOTE_LENGTH = 20, 200


async def readers_zone(homes: Homes, context: Context) -> tzinfo:
    """Returns the person's zone or, where others read the reply, the install's."""
    if context.caller.is_direct:
        return await context.home.state.read(zone_of)
    nobodys = Profile()
    nobodys.install = homes.locale
    return time_zone(nobodys)


def author_of(say: Translator, entry: Entry, fellows: Mapping[str, Fellow]) -> str:
    """Names only those who are in the space now, or who showed a name in the chat that owns it."""
    if entry.author == OPERATOR:
        return say("the operator")
    if fellow := fellows.get(entry.author):
        return fellow.name
    return entry.shown_as or (say("a former member") if fellows else say("someone"))


def role_word(say: Translator, role: SpaceRole) -> str:
    return {SpaceRole.OWNER: say("owner"), SpaceRole.MEMBER: say("member"), SpaceRole.READER: say("read-only")}[role]


async def with_audience(context: Context, space: Space) -> str:
    """Returns a space's name with who reads it. A group chat is not told who its members are."""
    say, names = context.say, [fellow.name for fellow in (await space.fellows()).values()]
    if not context.caller.is_direct:
        return say.text(space.title)
    many = say.counted("{count} person", "{count} people", len(names))
    return f"{space.name} ({say.listed(names) if len(names) <= FEW_PEOPLE else many})"


def list_called(say: Translator, shared: SharedList) -> str:
    return list_title(say.language, shared.key, shared.title)


async def how_many_left(say: Translator, shared: SharedList) -> str:
    left = sum(not item.done_at for item in await shared.items())
    return say.counted("{count} item is left.", "{count} items are left.", left)


async def shown_list(say: Translator, shared: SharedList) -> str:
    """Returns a list with who added what. It has no numbers, since they would shift under another person's edit."""
    items, fellows = await shared.items(), await shared.space.fellows()
    lines = [f"**{list_called(say, shared)}** ({say.text(shared.space.title)})", ""]
    is_named = len({item.author for item in items if not item.done_at}) > 1
    waiting = [
        f"- {item.text}" + f" · {author_of(say, item, fellows)}" * is_named for item in items if not item.done_at
    ]
    lines += waiting or [say("Nothing is left on it.")]
    if ticked := [item.text for item in items if item.done_at]:
        lines += ["", f"✓ {', '.join(ticked)}"]
    return "\n".join(lines)


async def shown_notes(say: Translator, space: Space, zone: tzinfo) -> list[str]:
    """Returns a line for each of the newest notes and documents, with the number by which it can be removed."""
    kept, fellows = (await space.contents()).of_kind("note", "document"), await space.fellows()
    numbers = shortest_names(entry.id for entry in kept)
    lines = [
        f"- `{numbers[entry.id]}` {_gist(entry)} · {author_of(say, entry, fellows)}, "
        + say.day(datetime.fromtimestamp(entry.at, zone).date())
        for entry in await space.read(kept[: -NOTES_SHOWN - 1 : -1])
    ]
    older = len(kept) - NOTES_SHOWN
    return lines + [say.counted("- and {count} older one", "- and {count} older ones", older)] * (older > 0)


def quoted(texts: Sequence[str]) -> str:
    """Returns texts as code, in which no markup can hide a part of them."""
    return ", ".join(f"`{text}`" for text in texts)


def _gist(entry: Entry) -> str:
    text = " ".join(entry.text.split())
    return f"📄 {entry.title}" if entry.kind == "document" else text[:NOTE_LENGTH] + "…" * (len(text) > NOTE_LENGTH)
