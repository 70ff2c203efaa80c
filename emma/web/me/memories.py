"""What Emma knows about a person."""

from typing import Any

from emma.errors import Invalid, NotFound
from emma.homes.clearance import HomeTransaction
from emma.identity.authority import Caller
from emma.levels import Level
from emma.memory import keeping
from emma.memory.notes import MAX_TEXT, NEWEST, Kind, Note, changeable, find, forbidden_ids, select
from emma.memory.ranking import search
from emma.memory.screen import screen_of
from emma.web.site import PAGE_SIZE, Section, Visit

KINDS: dict[Kind, str] = {
    "memory": "Notes",
    "entity": "Names",
    "relation": "Relations",
    "promise": "Promises",
    "segment": "Transcripts",
}


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    kind, query, reach = visit["kind"] or "memory", visit["q"].strip(), visit.offset + PAGE_SIZE + 1
    if kind not in KINDS:
        raise Invalid("There is no such kind of memory.")

    def read(tx: HomeTransaction) -> tuple[list[Note], list[str]]:
        if query:
            return search(tx, query, reach, screen_of(tx)), []
        forbidden = [] if kind == "segment" else forbidden_ids(tx, kind)
        return select(tx, NEWEST, screen_of(tx), reach, kind=kind), forbidden

    notes, forbidden = await visit.services.homes.of(visit.who).state.read(read)
    return {"notes": notes[visit.offset :], "forbidden": forbidden, "kind": kind, "kinds": KINDS, "longest": MAX_TEXT}


async def remember(visit: Visit[Caller]) -> str:
    note = await visit.services.memory.remember(visit.who, visit["text"])
    return f"Saved as {note.label}."


async def relabel(visit: Visit[Caller]) -> str:
    level = Level.of_clearance(visit["level"])
    note = await change(visit, own_label=level)
    if note.label > level:
        return f"It stays {note.label}, because of a name or a secret in it."
    return f"It is now {level}" + (", so this sign-in no longer shows it." if level > visit.who.clearance else ".")


async def forget(visit: Visit[Caller]) -> str:
    home = visit.services.homes.of(visit.who)
    await home.state.write(lambda tx: keeping.forget(tx, [_chosen(visit, tx)]), scrub=True)
    return "Forgotten."


async def change(visit: Visit[Caller], **fields: Any) -> Note:
    home = visit.services.homes.of(visit.who)
    return await visit.services.memory.change(visit.who, home, lambda tx: _chosen(visit, tx), **fields)


def _chosen(visit: Visit[Caller], tx: HomeTransaction) -> Note:
    if not visit["transcript"]:
        return find(tx, visit["id"])
    for segment in changeable(tx, "id = :id AND +session_id = :session", id=visit["id"], session=visit["transcript"]):
        return segment
    raise NotFound("No segment of yours has that id here.")


section = Section("memories", "Memory", page, remember=remember, relabel=relabel, forget=forget)
