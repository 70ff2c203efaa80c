"""What Emma knows about a person."""

from dataclasses import dataclass
from typing import Any

from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.features.memory.memory import FindNote, Memory
from emma.features.memory.ranking import search
from emma.homes.homes import Homes
from emma.homes.notes import MAX_TEXT, OF_KIND, Kind, Note, find, forbidden_ids, newest
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.web.site import Section, Visit

KINDS: dict[Kind, str] = {
    "memory": "Notes",
    "entity": "Names",
    "relation": "Relations",
    "promise": "Promises",
    "segment": "Transcripts",
}


@dataclass(frozen=True)
class MemoriesPage:
    homes: Homes
    memory: Memory

    def section(self) -> Section[Caller]:
        return Section(
            "memories", "Memory", self.page, remember=self.remember, relabel=self.relabel, forget=self.forget
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        kind, query, reach = visit["kind"] or "memory", visit["q"].strip(), visit.paging.rows_needed
        if kind not in KINDS:
            raise Invalid("There is no such kind of memory.")

        home = self.homes.of(visit.who)
        question = await self.memory.question(home, query)

        def read(tx: HomeTransaction) -> tuple[list[Note], list[str]]:
            if query:
                return search(tx, question, reach), []
            forbidden = [] if kind == "segment" else forbidden_ids(tx, kind)
            return newest(tx, OF_KIND, reach, kind=kind), forbidden

        notes, forbidden = await home.state.read(read)
        return {
            "notes": visit.paging.cut(notes),
            "forbidden": forbidden,
            "kind": kind,
            "kinds": KINDS,
            "longest": MAX_TEXT,
        }

    async def remember(self, visit: Visit[Caller]) -> str:
        note = await self.memory.remember(self.homes.of(visit.who), visit["text"])
        return f"Saved as {note.label}."

    async def relabel(self, visit: Visit[Caller]) -> str:
        level = Level.of_clearance(visit["level"])
        note = await self.memory.relabel(self.homes.of(visit.who), chosen(visit), level)
        if note.label > level:
            return f"It stays {note.label}, because of a name or a secret in it."
        return f"It is now {level}" + (", so this sign-in no longer shows it." if level > visit.who.clearance else ".")

    async def forget(self, visit: Visit[Caller]) -> str:
        await self.memory.forget(self.homes.of(visit.who), chosen(visit))
        return "Forgotten."


def chosen(visit: Visit[Caller]) -> FindNote:
    return lambda tx: find(tx, visit["id"], transcript=visit["transcript"] or None)
