"""What spaces bring to a turn that the model answers, and the check that its caller still has them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from emma.base.errors import Conflict, StorageError
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.knowledge import whole
from emma.features.knowledge.library import PASSAGE_BYTES, Passage, SpaceText
from emma.features.spaces.contents import Contents, Entry
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.reminders import SharedReminders
from emma.features.spaces.search import matches
from emma.features.spaces.showing import author_of
from emma.homes.space_files import FROM_A_SPACE
from emma.identity.authority import Caller
from emma.text.search.question import Question

log = logging.getLogger(__name__)

MOST_ITEMS = 60
GONE = Phrase("I was drawing on something in a space that you no longer have, so I have dropped my answer. Ask again.")


@dataclass(frozen=True)
class SpaceRecall:
    spaces: Spaces
    reminders: SharedReminders

    async def admit(self, caller: Caller) -> None:
        """Comes before the conversation is read, so that nothing is left in it of a space that has been lost."""
        await self.spaces.open_to(caller)

    async def recall(self, context: Context, question: Question, zone: tzinfo, best_note: float = 0) -> list[Passage]:
        """Returns what the caller's spaces hold on a question, best first. A damaged space gives nothing."""
        await self._read_inherited(context)
        if not (question.words and (spaces := await self._opened(context))):
            return []
        by_id, passages, room = {space.id: contents for space, contents in spaces}, list[Passage](), PASSAGE_BYTES
        lists: set[tuple[str, str]] = set()
        for space, entry, relevance in matches(spaces, question, best_note):
            if room > 0 and (space.id, entry.part_of) not in lists:
                if entry.kind == "item":
                    lists.add((space.id, entry.part_of))
                passage = await _passage(context, space, by_id[space.id], entry, zone)
                passages.append(replace(passage, relevance=relevance))
                room -= passages[-1].size
        return passages

    async def documents_called(self, context: Context, topic: frozenset[int], room: int) -> list[Passage]:
        """Returns, in order and within so many bytes, the passages of the documents whose names hold a topic."""
        named = [
            (space, document, contents.parts_of([document]))
            for space, contents in await self._opened(context)
            for document in contents.of_kind("document")
            if whole.is_called(document.title, topic)
        ][: whole.MOST_DOCUMENTS]
        found = []
        for space, document, parts in named:
            chosen = whole.sample([part.text if space.shows(part) else "" for part in parts], room // len(named))
            await space.read(parts[at] for at in chosen)
            source = SpaceText(f"{context.say.text(space.title)} · {document.title}")
            found += [Passage(source, SpaceText(text)) for text in chosen.values()]
        return found

    async def confirm(self, context: Context) -> None:
        """Raises if the caller has lost a space that the turn has read. Leaving holds at once, in mid-reply too."""
        if read := context.sources.spaces:
            has = {
                seat.id for seat in await self.spaces.seats(context.caller) if seat.label <= context.caller.clearance
            }
            if not read <= has:
                raise Conflict(GONE, code="source_withdrawn")

    async def finish(self, context: Context) -> None:
        """Comes before the reply is stored. It adds a group's waiting reminders, and checks that the sources stand."""
        turn = context.turn
        if not (context.caller.is_direct or turn.is_client_task or "response_format" in turn.options):
            await self.reminders.hand_over(context)
        await self.confirm(context)
        if any(text and self.spaces.store.was_withdrawn(name) for name, text in _from_spaces(context)):
            raise Conflict(GONE, code="source_withdrawn")
        await self._read_inherited(context)

    async def _read_inherited(self, context: Context) -> None:
        """Reads the entries that earlier replies restate, since whatever is written now may restate them again."""
        if unread := [name.split(":")[1:] for name, text in _from_spaces(context) if not text]:
            for space, contents in await self._opened(context):
                await space.read(
                    e for space_id, id in unread if space_id == space.id and (e := contents.entries.get(id))
                )

    async def _opened(self, context: Context) -> list[tuple[Space, Contents]]:
        opened = []
        for space in await self.spaces.of(context):
            try:
                opened.append((space, await space.contents()))
            except StorageError as error:
                log.error("Space %s cannot be searched: %s", space.id, error)
        return opened


def _from_spaces(context: Context) -> Sequence[tuple[str, str]]:
    """Returns the turn's sources that lie in spaces. One that only an earlier reply restates has no text yet."""
    notes = context.sources.notes
    return [(name, text) for name, text in notes.items() if isinstance(name, str) and name.startswith(FROM_A_SPACE)]


async def _passage(context: Context, space: Space, contents: Contents, entry: Entry, zone: tzinfo) -> Passage:
    say, text, where = context.say, entry.text, entry.title
    if entry.kind == "item":
        items = list(contents.lists.get(entry.part_of, {}).values())
        items = await space.read(sorted(items, key=lambda item: (bool(item.done_at), item is not entry))[:MOST_ITEMS])
        text = "\n".join(f"- [{'x' if item.done_at else ' '}] {item.text}" for item in items)
    else:
        await space.read([entry])
    if entry.kind == "note":
        where = f"{author_of(say, entry, await space.fellows())} · {datetime.fromtimestamp(entry.at, zone):%Y-%m-%d}"
    return Passage(SpaceText(f"{say.text(space.title)} · {where}"), SpaceText(text))
