"""Finds what a person asks to forget among the notes that they have put in spaces."""

from dataclasses import dataclass
from typing import Any

from emma.features.ability import Context
from emma.features.requests.matching import share_found
from emma.features.spaces import notes
from emma.features.spaces.contents import Entry
from emma.features.spaces.door import Space, Spaces, space_with_id
from emma.features.spaces.showing import NOTE_LENGTH, quoted
from emma.features.topics import shortest_names
from emma.text.search.terms import folded

FORGET = "forget_in_space"
MOST_SHOWN = 5


@dataclass(frozen=True)
class SharedNote:
    space: Space
    entry: Entry
    number: str

    @property
    def shown(self) -> str:
        return quoted([" ".join(self.entry.text.split())[:NOTE_LENGTH].replace("`", "'")])

    async def propose_removal(self, context: Context) -> str:
        summary = context.say("Remove your note from {space} for good? {text}", space=self.space.title, text=self.shown)
        await context.propose(FORGET, {"space": self.space.id, "id": self.entry.id}, summary)
        return ""

    def how_to_remove(self, context: Context) -> str:
        return context.say(
            "{space} still has your note {text}. To remove it, send `/spaces forget {space} {number}`.",
            space=self.space.title,
            text=self.shown,
            number=self.number,
        )


@dataclass(frozen=True)
class SpaceForgetting:
    spaces: Spaces

    async def named(self, context: Context, words: list[str]) -> list[SharedNote]:
        """Returns the caller's own notes that have all of these words."""
        found, beginnings = list[SharedNote](), [folded(word)[:2] for word in words]
        for space in await self.spaces.of(context):
            kept = (await space.contents()).of_kind("note", "document")
            own = (each for each in kept if each.kind == "note" and each.author == space.author)
            likely = (each for each in own if all(map(folded(each.text).__contains__, beginnings)))  # Much cheaper
            named = [each for each in likely if share_found(words, each.text) == 1][-MOST_SHOWN:]
            numbers = shortest_names(each.id for each in kept) if named else {}
            found += [SharedNote(space, entry, numbers[entry.id]) for entry in await space.read(named)]
        return found[:MOST_SHOWN]

    async def confirmed(self, context: Context, which: dict[str, Any]) -> str:
        space = space_with_id(await self.spaces.of(context), which["space"])
        await notes.remove(space, which["id"])
        return context.say("Removed from {space}.", space=space.title)
