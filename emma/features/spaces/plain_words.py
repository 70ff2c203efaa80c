"""Acts on requests about spaces in a person's own words, with any model or none."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from emma.base.errors import Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.reminders import schedule
from emma.features.requests import recognising
from emma.features.requests.acts import QUOTES, Act, AskedIfOwn, AskedWhat, saying
from emma.features.requests.notes import is_in_a_note
from emma.features.requests.recognising import PlainRequest
from emma.features.spaces.choosing import (
    NO_SPACES,
    ListChoice,
    is_a_crowds,
    list_choice,
    spaces_called,
    the_one,
    usual_places,
)
from emma.features.spaces.commands import SpaceCommands, clearing, show_list
from emma.features.spaces.deeds import AboutAList, AskedWhichItem, Deed, Deeds, Verb, items_named, with_item_chosen
from emma.features.spaces.door import Space
from emma.features.spaces.lists import LONGEST_ITEM, SharedList, adds_nothing, lists_in
from emma.features.spaces.recognising import SpaceWords, cued, readings
from emma.features.spaces.reminders import NoSuchFellow, addressees, is_a_fellow
from emma.features.spaces.roster import LONGEST_NAME, NAME
from emma.features.spaces.showing import readers_zone
from emma.features.spaces.wording import (
    is_everyday_list,
    is_everyday_space,
    items_in,
    list_key,
    space_key,
    space_wording,
)
from emma.text.languages import plain

LONGEST_NEW_NAME = 3  # Words


@dataclass(frozen=True)
class AskedWhere:
    deed: Deed
    among: Sequence[str]  # Spaces' ids
    is_sure: bool


@dataclass(frozen=True)
class AskedWhom:
    request: PlainRequest
    is_sure: bool


@dataclass(frozen=True)
class AskedWhoThatIs(AskedIfOwn):
    """The reminder named someone as "mum" or "my wife" does, so a name answers it as well as a yes."""

    for_another: PlainRequest
    is_sure: bool


@dataclass(frozen=True)
class AskedWhenFor:
    name: str
    request: PlainRequest
    is_sure: bool


@dataclass(frozen=True)
class SpaceRequests:
    deeds: Deeds
    commands: SpaceCommands
    emmas_names: Sequence[str]

    async def act_for(self, context: Context, request: PlainRequest | None) -> Act | None:
        """Returns what to do about a person's own message, or None. `request` is what it asks for themself, if any."""
        message, spaces = context.turn.said[0], await self.deeds.spaces.of(context)
        if spaces and (act := await self._answer(context, spaces, message.text)):
            return act
        # In a group, answering one of Emma's messages is how she is spoken to. Only the speaker's own words count.
        is_a_reply = not context.caller.is_direct and all(each.name in QUOTES for each in message.attachments)
        if (message.attachments and not is_a_reply) or isinstance(context.topic.before.question, AskedWhat):
            return None
        if wordings := cued(message.text, has_spaces=bool(spaces)):
            known = [*(space.name for space in spaces), *await addressees(spaces)]
            for words in readings(message.text, wordings, known, self.emmas_names):
                if act := await self._act(context, spaces, words, request):
                    return replace(act, language=words.language)
        if spaces and not context.caller.is_direct:
            return self._in_group(context, spaces[0], request)
        return await self._for_us(context, spaces, request)

    async def _answer(self, context: Context, spaces: Sequence[Space], text: str) -> Act | None:
        """Takes the answer to Emma's last question."""
        if not context.caller.is_direct and (waiting := self.deeds.just_proposed_in_group(context)):
            said_yes = recognising.yes_or_no(text, self.emmas_names)
            if said_yes is not None:
                return Act(partial(self.deeds.decide_in_group, context, waiting, is_yes=said_yes))
        match context.topic.before.question:
            case AskedWhere(deed, among, is_sure):
                for space in _named_in_answer(spaces, text):
                    if space.id in among:
                        return self._doing(context, deed, [space], is_sure=is_sure)
            case AskedWhom(asked, is_sure) | AskedWhoThatIs(_, asked, is_sure):
                name = text.strip(" .。!")
                if await is_a_fellow(context.caller, spaces, name):
                    return Act(partial(self._remind, context, name, asked, is_sure=is_sure))
                for space in _named_in_answer(spaces, text):
                    return Act(partial(self._remind, context, space.name, asked, is_sure=is_sure))
            case AskedWhichItem(deed) if len(text) <= LONGEST_ITEM and not {"?", "？"} & set(text):
                for space in (each for each in spaces if each.id == deed.space_id):
                    if chosen := await with_item_chosen(space, deed, recognising.bare_answer(text)):
                        return Act(partial(self.deeds.carry_out, context, chosen))
            case AskedWhenFor(name, asked, is_sure) if timed := recognising.time_in_answer(text):
                when = (asked.when and timed.when and asked.when.joined(timed.when)) or timed.when
                asked = replace(asked, when=when, time_words=timed.time_words)
                return Act(partial(self._remind, context, name, asked, is_sure=is_sure))
        return None

    async def _act(
        self, context: Context, spaces: Sequence[Space], words: SpaceWords, own: PlainRequest | None
    ) -> Act | None:
        if words.intent == "remind":
            return await self._reminding(context, spaces, words, own)
        if not spaces and (words.intent != "show" or not context.caller.is_direct):
            return None
        if words.intent == "lists":
            return Act(partial(self.commands.lists, context, spaces))
        if words.intent in ("tell", "note"):
            named, text = spaces_called(spaces, words.said["who"]), words.said["what"]
            if not (named or is_everyday_space(words.said["who"])):
                return await self._telling_one(context, spaces, words) if words.intent == "tell" else None
            is_sure = words.is_sure and bool(named or not context.caller.is_direct)
            deed = Deed("tell" if words.intent == "tell" else "note", "", (text,))
            return replace(self._doing(context, deed, named or usual_places(spaces), is_sure=is_sure), unsaid=text)
        try:
            return await self._about_a_list(context, spaces, words)
        except NotFound:
            return None

    async def _telling_one(self, context: Context, spaces: Sequence[Space], words: SpaceWords) -> Act | None:
        """Always asks first, since "tell Bob that..." can also be an instruction for a letter."""
        name, text = words.said["who"], words.said["what"]

        async def propose() -> str:
            return await self.deeds.propose(context, await self.deeds.message_to(context, name, text))

        return Act(propose, unsaid=text) if await is_a_fellow(context.caller, spaces, name) else None

    async def _about_a_list(self, context: Context, spaces: Sequence[Space], words: SpaceWords) -> Act | None:
        said, last = words.said, context.topic.before.question
        choice = await list_choice(spaces, said.get("list", ""), said.get("space", ""))
        just_shown = [each for each in choice.existing if AboutAList(each.space.id, each.key) == last]
        lists, is_named = just_shown or choice.existing, bool(choice.name or choice.names_space)
        is_the_only_one = "list" in said and len(lists) == 1
        if words.intent in ("tick", "bought") and "list" not in said:
            fits = _holds if words.intent == "tick" else _was_to_be_bought
            lists = [each for each in await lists_in(spaces) if await fits(each, said["items"])]
            lists, is_named = [each for each in lists if each in just_shown] or lists, True
        elif not (is_named or just_shown or (is_the_only_one and not _may_be_another(context, words))):
            return None
        # "My list" may be a private one, whatever lists the person shares.
        is_mine = words.intent == "add" and bool({"whose", "my"} & set(said)) and not choice.names_space
        is_meant = words.is_sure and not is_mine
        if words.intent == "add":
            name = lists[0].title if lists else choice.name
            texts = items_in(said["items"], splits_at_and=list_key(name) in ("shopping", "packing"))
            deed = Deed("add", "", tuple(texts), name)
            if not lists:
                return self._starting(context, deed, choice.places, is_placed=choice.names_space, is_meant=is_meant)
        elif not lists:
            return await _showing_nothing(context, words, choice) if words.intent == "show" else None
        elif words.intent == "show":
            return Act(partial(_show_all, context, lists))
        elif words.intent == "clear":
            return Act(partial(self.deeds.propose, context, await clearing(lists[0]))) if len(lists) == 1 else None
        else:
            verb: Verb = "remove" if words.intent == "remove" else "tick"
            deed = Deed(verb, "", (said["items"],), lists[0].title)
        if len({each.key for each in lists}) > 1:
            return None
        # "The shopping list" may be one that the family has yet to start, rather than the whole firm's.
        is_elsewhere = is_a_crowds(lists[0].space) and lists[0].space not in choice.places
        is_sure = (is_named and not is_elsewhere) or bool(just_shown) or not context.caller.is_direct
        return self._doing(context, deed, [each.space for each in lists], is_sure=is_sure and is_meant)

    def _starting(
        self, context: Context, deed: Deed, places: Sequence[Space], *, is_placed: bool, is_meant: bool
    ) -> Act | None:
        """Starts a list at once only if it is plainly meant for others. "The gift list" may not be."""
        name = deed.list_name
        if not NAME.fullmatch(name) or len(name) > LONGEST_NAME or len(name.split()) > LONGEST_NEW_NAME:
            return None
        is_for_others = is_placed or not context.caller.is_direct or is_everyday_list(name)
        is_for_many = not is_placed and any(map(is_a_crowds, places))
        return self._doing(context, deed, places, is_sure=is_meant and is_for_others and not is_for_many)

    def _doing(self, context: Context, deed: Deed, places: Sequence[Space], *, is_sure: bool) -> Act:
        async def do() -> str:
            if len(places) > 1:
                context.topic.now.question = AskedWhere(deed, [space.id for space in places], is_sure)
            act: Callable[[Context, Deed], Awaitable[str]] = self.deeds.carry_out if is_sure else self.deeds.propose
            return await act(context, structs.replace(deed, space_id=the_one(context, places).id))

        return Act(do)

    async def _reminding(
        self, context: Context, spaces: Sequence[Space], words: SpaceWords, own: PlainRequest | None
    ) -> Act | None:
        request, name = recognising.recognise(words.as_own), words.said["who"]
        if not (request and request.intent == "remind" and request.what) or recognising.time_in_answer(name):
            return None
        if not context.caller.is_direct:
            request = request if is_everyday_space(name) else replace(request, what=f"{name}: {request.what}")
        # With no time either, it may well be an instruction for a letter that is being drafted.
        elif not (request.when or space_key(name) in await addressees(spaces)):
            return None

        async def remind() -> str:
            try:
                return await self._remind(context, name, request, is_sure=words.is_sure)
            except NoSuchFellow as error:
                # What was taken for a name may belong to the reminder's own words.
                as_own = own if own and own.intent == "remind" else request
                context.topic.now.question = AskedWhoThatIs(as_own, request, words.is_sure)
                question = context.say("Is this reminder for you yourself? Say yes, and I will set it for you.")
                question += " " + context.say("If it is for one of them, give me their name.") if spaces else ""
                return f"{context.say.text(error.phrase)}\n{question}"

        return Act(remind)

    async def _remind(self, context: Context, name: str, request: PlainRequest, *, is_sure: bool = True) -> str:
        reminders, now = self.deeds.reminders, time.time()
        try:
            to, zone = await reminders.addressee(context, name), await readers_zone(reminders.homes, context)
        except Invalid:  # Several fit.
            context.topic.now.question = AskedWhom(request, is_sure)
            raise
        when = request.when and schedule.spoken(request.when, request.time_words, now, zone)
        if not when or (when.first(now, zone) or 0) <= now:
            if not context.caller.is_direct:
                raise Invalid(Phrase("Please ask again with a day and a time that are still to come."))
            context.topic.now.question = AskedWhenFor(name, request, is_sure)
            raise Invalid(Phrase("When shall I remind {name}? Give me a day and a time.", name=to.name))
        deed = Deed("remind", to.space.id, (request.what,), recipient=to.principal_id, when=when)
        return await (self.deeds.carry_out if is_sure else self.deeds.propose)(context, deed)

    async def _for_us(self, context: Context, spaces: Sequence[Space], request: PlainRequest | None) -> Act | None:
        """Offers "remind us" to the person's family, who would otherwise be taken to have got it."""
        if not (spaces and request and request.intent == "remind" and request.what):
            return None
        families = [space for space in spaces_called(spaces, "family") if space.may_write]
        if len(families) != 1 or not space_wording(request.language).has("remind_us", plain(context.turn.words)):
            return None
        return Act(partial(self._remind, context, families[0].name, request, is_sure=False))

    def _in_group(self, context: Context, own: Space, request: PlainRequest | None) -> Act | None:
        """In a group, "remember" and "remind us" are about the chat's own notes and reminders."""
        if request and request.intent == "remind" and request.what:
            return Act(partial(self._remind, context, "", request))
        if request and request.intent == "remember" and request.what and request.is_sure:
            return Act(partial(self.deeds.carry_out, context, Deed("note", own.id, (request.what,))), request.what)
        if request and request.intent == "reminders":
            return Act(partial(self.deeds.reminders.listed_in_group, context))
        return None


def _named_in_answer(spaces: Sequence[Space], text: str) -> list[Space]:
    words = text.strip(" .。!").split()
    return spaces_called(spaces, " ".join(words)) or spaces_called(spaces, " ".join(words[1:]))


async def _holds(shared: SharedList, words: str) -> bool:
    try:
        return bool(await items_named(shared, [words], "tick"))
    except NotFound:
        return False
    except Invalid:  # Several of its items fit.
        return True


async def _was_to_be_bought(shared: SharedList, words: str) -> bool:
    """Only the very thing counts: whoever has bought a bike has not bought the bike lock."""
    try:
        items = await items_named(shared, [words], "tick") if shared.key == "shopping" else []
    except (NotFound, Invalid):
        return False
    return bool(items) and all(adds_nothing(item.text, words) for item in items)


def _may_be_another(context: Context, words: SpaceWords) -> bool:
    """Returns whether the list to be shown may be one that the model has just written, or a private one."""
    return words.intent == "show" and (context.topic.before.wrote_a_list or bool({"whose", "my"} & set(words.said)))


async def _showing_nothing(context: Context, words: SpaceWords, choice: ListChoice) -> Act | None:
    """Says that an everyday list is empty, where a model would have nothing to go by and might invent one."""
    if not is_everyday_list(choice.name) or _may_be_another(context, words):
        return None
    if context.caller.is_direct and await is_in_a_note(context, choice.name, words.language):
        return None
    if not choice.places:
        return saying(context, NO_SPACES)
    return Act(partial(_show_all, context, [await SharedList.called(space, choice.name) for space in choice.places]))


async def _show_all(context: Context, lists: Sequence[SharedList]) -> str:
    return "\n\n".join([await show_list(context, shared) for shared in lists])
