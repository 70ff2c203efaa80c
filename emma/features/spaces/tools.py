"""The model's tool for spaces. It reads at once, and can only propose a change."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel

from emma.base.errors import NotFound
from emma.features.ability import Context, Tool
from emma.features.knowledge.library import question_asked
from emma.features.spaces.choosing import list_choice, spaces_called, the_list, the_one, usual_places
from emma.features.spaces.deeds import Deed, Deeds, items_named
from emma.features.spaces.lists import lists_in
from emma.features.spaces.recall import SpaceRecall
from emma.features.spaces.reminders import is_a_fellow
from emma.features.spaces.showing import readers_zone, shown_list, shown_notes
from emma.features.spaces.upkeep import NO_SUCH_SPACE
from emma.features.spaces.wording import is_everyday_space, items_in

# Written out, since it is sent on every turn and Pydantic's own is twice the size.
PURPOSE = "Shared lists and notes. add/tick/remove: text is items on list. tell: space or person. The user confirms."
ToolVerb = Literal["show", "search", "add", "tick", "remove", "note", "tell"]
VERBS = get_args(ToolVerb)
FIELDS = {"do": {"type": "string", "enum": VERBS}} | {name: {"type": "string"} for name in ("text", "list", "space")}
ASKED = "Not done yet: the user is being asked to confirm it."
MOST_LISTS_SHOWN = 5


class SpaceRequest(BaseModel):
    do: ToolVerb
    text: str | Sequence[str] | None = None
    list: str | None = None
    space: str | None = None


class SpaceTools:
    def __init__(self, deeds: Deeds, recall: SpaceRecall) -> None:
        self.deeds = deeds
        self.recall = recall
        schema = {"type": "object", "properties": FIELDS, "required": ["do"]}
        self._tool = Tool("shared_space", PURPOSE, SpaceRequest, self._run, writes=True, schema=schema)

    async def tools_for(self, context: Context) -> Sequence[Tool[Any]]:
        return [self._tool] if await self.deeds.spaces.of(context) else ()

    async def _run(self, context: Context, request: SpaceRequest) -> str:
        text = request.text if isinstance(request.text, str) else "\n".join(request.text or ())
        if request.do == "search":
            return await self._search(context, text)
        if request.do == "show":
            return await self._show(context, request)
        await self.deeds.propose(context, await self._deed(context, request, text))
        return ASKED

    async def _deed(self, context: Context, request: SpaceRequest, text: str) -> Deed:
        assert request.do not in ("show", "search")
        spaces = await self.deeds.spaces.of(context)
        named = spaces_called(spaces, request.space or "")  # A model makes names up, and the person sees which it is.
        if request.do == "tell" and request.space and not named and not is_everyday_space(request.space):
            # Words that are meant for one person must not be offered to a whole space.
            if await is_a_fellow(context.caller, spaces, request.space):
                return await self.deeds.message_to(context, request.space, text)
            if context.caller.is_direct:
                raise NotFound(NO_SUCH_SPACE)
        if request.do in ("note", "tell"):
            return Deed(request.do, the_one(context, named or usual_places(spaces)).id, (text,))
        choice = await list_choice(spaces, request.list or "", named[0].name if named else "")
        shared = await the_list(context, choice, may_start=request.do == "add")
        if request.do == "add":
            return Deed("add", shared.space.id, tuple(items_in(text, splits_at_and=False)), shared.title)
        items = await items_named(shared, [text], request.do)
        return Deed(request.do, shared.space.id, tuple(item.text for item in items), shared.title)

    async def _show(self, context: Context, request: SpaceRequest) -> str:
        say, spaces = context.say, await self.deeds.spaces.of(context)
        spaces = spaces_called(spaces, request.space or "") or spaces
        if request.list and (named := (await list_choice(spaces, request.list)).existing):
            return "\n\n".join([await shown_list(say, shared) for shared in named[:MOST_LISTS_SHOWN]])
        parts = [await shown_list(say, shared) for shared in (await lists_in(spaces))[:MOST_LISTS_SHOWN]]
        zone = await readers_zone(self.recall.reminders.homes, context)
        for space in spaces:
            lines = await shown_notes(say, space, zone) if len(spaces) <= 2 and not request.list else []
            parts.append("\n".join([f"Space: {space.title}", *lines]))
        return "\n\n".join(parts)

    async def _search(self, context: Context, words: str) -> str:
        embedder, asker = self.deeds.spaces.store.embedder, context.caller.principal_id
        question = await question_asked(embedder, words, asker, context.sources.label)
        found = await self.recall.recall(context, question, await readers_zone(self.recall.reminders.homes, context))
        context.passages = [*context.passages, *(passage for passage in found if passage not in context.passages)]
        return "\n\n".join(f"From {passage.source}:\n{passage.text}" for passage in found) or "Nothing was found."
