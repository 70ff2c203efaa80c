"""A space's lists. Each item is an entry of its own, so two people's edits never overwrite each other."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from emma.base.errors import Conflict
from emma.base.phrases import Phrase
from emma.features.requests.matching import share_found, telling_words
from emma.features.spaces import roster
from emma.features.spaces.contents import Contents, Edit, Entry
from emma.features.spaces.door import Space
from emma.features.spaces.notes import checked_text, prepared
from emma.features.spaces.wording import list_key
from emma.identity.people import folded
from emma.text.languages import languages_of

LONGEST_ITEM, MOST_ITEMS, MOST_LISTS = 200, 300, 100
TICKED_KEPT = 10


@dataclass(frozen=True)
class SharedList:
    """A list exists for as long as it has items, ticked or not."""

    space: Space
    key: str  # The same for "shopping", "groceries" and "買い物"
    title: str

    @classmethod
    async def called(cls, space: Space, name: str) -> "SharedList":
        """Returns the list of that name, which may be a new one."""
        key = list_key(name)
        items = (await space.contents()).lists.get(key)
        return cls(space, key, next(iter(items.values())).title if items else roster.checked_name(name))

    async def exists(self) -> bool:
        return self.key in (await self.space.contents()).lists

    async def items(self) -> list[Entry]:
        return await self.space.read(self._in(await self.space.contents()))

    async def add(self, texts: Sequence[str], new_id: Callable[[], str], *, is_steered: bool = False) -> list[Entry]:
        """Adds those items that are not waiting there already, and returns them."""
        fields = {"title": self.title, "part_of": self.key, "is_steered": is_steered}
        items = {folded(text): checked_text(" ".join(text.split()), LONGEST_ITEM) for text in texts}
        entries = [self.space.new_entry(new_id(), "item", text, **fields) for text in items.values()]
        ready = await prepared(self.space, entries)

        def adding(contents: Contents) -> Edit:
            now = self._in(contents)
            waiting = {folded(item.text) for item in now if not item.done_at}
            new = [n for n in ready if folded(n.entry.text) not in waiting and n.entry.id not in contents.entries]
            if len(waiting) + len(new) > MOST_ITEMS or (not now and len(contents.lists) >= MOST_LISTS):
                raise Conflict(Phrase("There is no room for more. Tick or remove something first."))
            again = {folded(each.entry.text) for each in new}
            return Edit(new, dropped=[item for item in now if item.done_at and folded(item.text) in again])

        return [new.entry for new in (await self.space.change(adding)).added]

    async def tick(self, ids: Collection[str], *, done: bool = True) -> list[Entry]:
        def ticking(contents: Contents) -> Edit:
            now, at = self._in(contents), time.time() if done else None
            changed = [replace(item, done_at=at) for item in now if item.id in ids and bool(item.done_at) != done]
            ticked = sorted((item for item in now if item.done_at and item.id not in ids), key=_when_done)
            return Edit(changed=changed, dropped=ticked[: max(0, len(ticked) + len(changed) - TICKED_KEPT)])

        return list((await self.space.change(ticking)).changed)

    async def remove(self, ids: Collection[str]) -> list[Entry]:
        edit = await self.space.change(lambda contents: Edit(dropped=[i for i in self._in(contents) if i.id in ids]))
        return list(edit.dropped)

    def _in(self, contents: Contents) -> list[Entry]:
        return list(contents.lists.get(self.key, {}).values())


async def lists_in(spaces: Iterable[Space]) -> list[SharedList]:
    return [
        SharedList(space, key, next(iter(items.values())).title)
        for space in spaces
        for key, items in list((await space.contents()).lists.items())
    ]


def items_meant(words: str, items: Sequence[Entry]) -> list[Entry]:
    """Returns the item that has just these words, or else all those that hold them."""
    if exact := [item for item in items if folded(item.text) == folded(words)]:
        return exact[:1]
    telling = telling_words(words, languages_of(words)[0])
    holding = [item for item in items if share_found(telling, item.text) == 1]
    # "The milk" is "milk" rather than "oat milk".
    return [item for item in holding if adds_nothing(item.text, words)] or holding


def adds_nothing(text: str, words: str) -> bool:
    """Returns whether an item's text has no telling word beyond these."""
    return share_found(telling_words(text, languages_of(text)[0]), words) == 1


def _when_done(item: Entry) -> float:
    return item.done_at or 0
