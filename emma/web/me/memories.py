"""What Emma knows about a person."""

from dataclasses import dataclass
from typing import Any

from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.account.preferences import CHOICES, read_preferences, write_preferences
from emma.features.memory.memory import FindNote, Memory
from emma.features.memory.ranking import search
from emma.features.memory.receipts import pin_receipt, with_pin_warning
from emma.homes.homes import Homes
from emma.homes.notes import OF_KIND, Kind, Note, find, forbidden_ids, newest
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.web.formats import level_word
from emma.web.site import Section, Visit

KINDS: dict[Kind, Phrase] = {
    "memory": Phrase("Notes"),
    "entity": Phrase("Names"),
    "relation": Phrase("Relations"),
    "promise": Phrase("Promises"),
    "segment": Phrase("Transcripts"),
}


@dataclass(frozen=True)
class MemoriesPage:
    homes: Homes
    memory: Memory

    def section(self) -> Section[Caller]:
        return Section(
            "memories",
            Phrase("Memory"),
            self.page,
            remember=self.remember,
            relabel=self.relabel,
            forget=self.forget,
            pin=self.pin,
            prefer=self.prefer,
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        kind, query, reach = visit["kind"] or "memory", visit["q"].strip(), visit.paging.rows_needed
        if kind not in KINDS:
            raise Invalid(Phrase("There is no such kind of memory."))

        home = self.homes.of(visit.who)
        question = await self.memory.question(home, query)

        def read(tx: HomeTransaction) -> tuple[list[Note], list[str]]:
            if query:
                return search(tx, question, reach), []
            forbidden = [] if kind == "segment" else forbidden_ids(tx, kind)
            return newest(tx, OF_KIND, reach, kind=kind), forbidden

        notes, forbidden = await home.state.read(read)
        return {
            "preferences": await home.state.read(read_preferences),
            "may_choose_label": home.clearance > Level.OPEN,
            "notes": visit.paging.cut(notes),
            "forbidden": forbidden,
            "kind": kind,
            "kinds": KINDS,
        }

    async def remember(self, visit: Visit[Caller]) -> str:
        note, offer_id = await self.memory.remember(self.homes.of(visit.who), visit["text"])
        label = level_word(note.label)
        if offer_id:
            return visit.say("Saved as {label}. It seems to replace an older note: see Proposals.", label=label)
        return visit.say("Saved as {label}.", label=label)

    async def pin(self, visit: Visit[Caller]) -> str:
        standing = visit["pinned"] == "yes"
        note = await self.memory.change(self.homes.of(visit.who), chosen(visit), standing=standing)
        return pin_receipt(note, visit.say)

    async def prefer(self, visit: Visit[Caller]) -> str:
        changes = {name: visit[name] for name in CHOICES if visit[name]}
        await self.homes.of(visit.who).state.write(lambda tx: write_preferences(tx, changes), scrub=True)
        return visit.say("Saved.")

    async def relabel(self, visit: Visit[Caller]) -> str:
        level = Level.of_clearance(visit["level"])
        note = await self.memory.relabel(self.homes.of(visit.who), chosen(visit), level)
        if note.label > level:
            raise Invalid(
                Phrase("It stays {label}, because of a name or a secret in it.", label=level_word(note.label))
            )
        if level > visit.who.clearance:
            receipt = visit.say("It is now {label}, so this sign-in no longer shows it.", label=level_word(level))
        else:
            receipt = visit.say("It is now {label}.", label=level_word(level))
        return with_pin_warning(receipt, note, visit.say)

    async def forget(self, visit: Visit[Caller]) -> str:
        await self.memory.forget(self.homes.of(visit.who), chosen(visit))
        return visit.say("Forgotten.")


def chosen(visit: Visit[Caller]) -> FindNote:
    return lambda tx: find(tx, visit["id"], transcript=visit["transcript"] or None)
