"""Decides which space or list some words mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from emma.base.errors import Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.spaces.door import Space
from emma.features.spaces.lists import SharedList, lists_in
from emma.features.spaces.roster import LONGEST_NAME
from emma.features.spaces.upkeep import NO_SUCH_SPACE
from emma.features.spaces.wording import is_everyday_space, list_key, list_name, space_key, space_wording
from emma.identity.people import folded

LIKENESS = 0.85
LONGEST_LEAD = 2 * LONGEST_NAME  # A space's name as it may be typed before a list's
NO_SPACES = Phrase(
    "You are in no space yet. A space holds the lists, notes and reminders that you share with people you choose. "
    "Make one with `/spaces new family`, or join one with `/spaces join CODE`."
)


@dataclass(frozen=True)
class ListChoice:
    name: str  # Empty for "the list"
    existing: Sequence[SharedList]
    places: Sequence[Space]  # Where it could be started
    names_space: bool


def spaces_called(spaces: Sequence[Space], words: str) -> list[Space]:
    """Returns the space of that name, or else those that it means, as "家族" does "family" and "Berg family"."""
    named = [space for space in spaces if space.name]
    exact = [space for space in named if folded(space.name) == folded(words)]
    key = space_key(words)
    alike = [space for space in named if space_key(space.name) == key]
    if exact or alike or not is_everyday_space(words):
        return exact or alike
    return [space for space in named if key in map(space_key, space.name.split())]


def is_a_crowds(space: Space) -> bool:
    """Returns whether a space's readers are many, and not of anyone's choosing. A family's are not."""
    return space.seat.follows_a_role and not spaces_called([space], "family")


def usual_places(spaces: Sequence[Space]) -> list[Space]:
    """Returns where something goes when no space is named: in a group the tied one, and else those of one's choice."""
    writable = [space for space in spaces if space.may_write]
    if any(not space.name for space in spaces):
        return writable[-1:]
    return [space for space in writable if not is_a_crowds(space)] or writable or list(spaces)


def the_one(context: Context, spaces: Sequence[Space]) -> Space:
    if len(spaces) > 1:
        names = context.say.listed([context.say.text(space.title) for space in spaces], any_of=True)
        raise Invalid(Phrase("In which space, {names}?", names=names))
    if not spaces:
        raise NotFound(NO_SUCH_SPACE)
    return spaces[0]


def leading_space(context: Context, spaces: Sequence[Space], text: str) -> tuple[Space | None, str]:
    """Splits a text into the space whose name it starts with, and the rest."""
    words = text.split(maxsplit=8)
    for count in range(len(words), 0, -1):
        if found := spaces_called(spaces, " ".join(words[:count]).rstrip(":：,")):
            return the_one(context, found), "".join(text.split(maxsplit=count)[count:])
    return None, text


async def list_choice(spaces: Sequence[Space], words: str, space_words: str = "") -> ListChoice:
    """Reads a list's name, which may start with its space's, as "family shopping" does."""
    name, named = list_name(words), spaces_called(spaces, space_words) if space_words else []
    if space_words and not named:
        raise NotFound(NO_SUCH_SPACE)
    lists = await lists_in(named or spaces)
    if not (named or any(each.key == list_key(name) for each in lists)):
        for length in range(min(len(name), LONGEST_LEAD), 0, -1):
            if named := spaces_called(spaces, name[:length].removesuffix("'s")):
                name, lists = list_name(name[length:].removeprefix("s ")), await lists_in(named)
                break
    name = _as_meant(name, lists)
    existing = [each for each in lists if not name or each.key == list_key(name)]
    if name and len(existing) > 1:
        existing = [each for each in existing if each.space in usual_places(spaces)] or existing
    return ListChoice(name, existing, named or usual_places(spaces), bool(named))


async def the_list(context: Context, choice: ListChoice, *, may_start: bool) -> SharedList:
    if choice.existing and (choice.name or len(choice.existing) == 1):
        space = the_one(context, [each.space for each in choice.existing])
        return next(each for each in choice.existing if each.space is space)
    if not (may_start and choice.name):
        raise NotFound(Phrase("I can't tell which list you mean. /list shows them all."))
    return await SharedList.called(the_one(context, choice.places), choice.name)


def _as_meant(name: str, lists: Sequence[SharedList]) -> str:
    """Mends a slip such as "shoping". A name with other letters, as "shipping" has, is another list's."""
    typed, known = list_key(name), {key: key for key in space_wording("en").lists}
    known |= {each.key: each.title for each in lists}
    if typed in known or not typed.isalpha():
        return name
    near = get_close_matches(typed, [key for key in known if set(key) == set(typed)], 1, LIKENESS)
    return known[near[0]] if near else name
