"""Memory in a chat. The person's commands save and forget; the model can only search and propose."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, Field

from emma.assistant.ability import Ability, Command, Context, Tool
from emma.errors import Invalid, NotFound
from emma.homes.clearance import HomeTransaction
from emma.levels import Level
from emma.memory import keeping
from emma.memory.memory import Memory
from emma.memory.notes import NEWEST, PENDING, Note, at_any_level, find, forbidden_ids, highest_label, select
from emma.memory.ranking import search
from emma.memory.recall import line
from emma.memory.screen import screen_of
from emma.rules.profile import read_profile, time_zone
from emma.search.terms import folded

LEVELS = "|".join(map(str, Level))
LABELLED = re.compile(rf"({LEVELS})\s*:\s*", re.IGNORECASE)
MOST_LISTED, LISTED_LENGTH = 30, 300
MOST_FOUND, FOUND_LENGTH = 10, 1000


class Query(BaseModel):
    query: str


class Fact(BaseModel):
    text: Annotated[str, Field(min_length=1, max_length=1000)]


def remembering(memory: Memory) -> Ability:
    async def remember(context: Context, text: str) -> str:
        if not text:
            return "Tell me what to keep, as in `/remember my bike is blue` or `/remember sensitive: …`."
        chosen = LABELLED.match(text)
        label = Level.of_label(chosen[1]) if chosen else None
        return await _receipt(
            memory, context, await memory.remember(context.caller, text[chosen.end() if chosen else 0 :], label)
        )

    async def remember_proposed(context: Context, arguments: dict[str, Any]) -> str:
        return await _receipt(memory, context, await memory.remember(context.caller, arguments["text"], context.label))

    async def correct(context: Context, text: str) -> str:
        note_id, wording = _id_and_rest(text, "Send `/correct ID the right text`. /memories shows the ids.")
        note = await memory.change(
            context.caller, context.home, lambda tx: find(tx, note_id), text=wording, pending=False
        )
        return await _receipt(memory, context, note, "Corrected and saved")

    async def relabel(context: Context, text: str) -> str:
        usage = "Send `/label ID LEVEL`, where the level is open, private, sensitive or forbidden."
        note_id, name = _id_and_rest(text, usage)
        if not re.fullmatch(LEVELS, name.lower()):
            raise Invalid(usage)
        note = await memory.change(
            context.caller, context.home, lambda tx: find(tx, note_id), own_label=Level.of_label(name), pending=False
        )
        if note.label > note.own_label:
            return f"That is {note.label}, not {note.own_label}, because of something in it."
        return f"That is now {note.label}."

    return Ability(
        commands=[
            Command("remember", "TEXT", "Keep something in mind", remember),
            Command("memories", "[WORDS]", "List or search what I keep for you", _list),
            Command("forget", "ID|WORDS|all", "Delete a memory for good", _forget),
            Command("correct", "ID TEXT", "Reword a memory", correct),
            Command("label", "ID LEVEL", "Choose where a memory may appear", relabel),
        ],
        tools=[
            Tool("search_memory", "Search the person's saved memories, transcripts and contacts.", Query, _search),
            Tool(
                "propose_memory", "Offer to remember a fact. Nothing is saved until they confirm.", Fact, _propose, True
            ),
        ],
        actions={"remember": remember_proposed, "keep_here": _keep_here, "forget_all": _forget_all},
    )


async def _receipt(memory: Memory, context: Context, note: Note, done: str = "Saved") -> str:
    saved = f"{done} as {note.label} (id {note.id})."
    if note.label is Level.FORBIDDEN:
        return f"{saved} I will never repeat it: only your export will hold it."
    if memory.holds_secret(note):
        return f"{saved} A password or key never goes to a model or into a chat, so read it on your own page: /login."
    if note.label > context.caller.clearance:
        summary = f"Keep {note.id} available here too, as {context.caller.clearance}."
        await context.propose("keep_here", {"id": note.id, "identity": note.identity}, summary)
        return f"{saved} That is above what this chat may show, so I will not bring it up here."
    if note.label > Level.OPEN:
        return f"{saved} To have it on Telegram, LINE and email too, send `/label {note.id} open`."
    return saved


async def _keep_here(context: Context, arguments: dict[str, Any]) -> str:
    """It reaches above the clearance, but only for the very words that were typed here."""

    def lower(tx: HomeTransaction) -> Note:
        for note in at_any_level(tx, "id = :id AND identity = :identity", **arguments):
            if note.label is not Level.FORBIDDEN:
                return keeping.change(tx, note, own_label=min(note.own_label, tx.clearance), pinned=True)
        raise NotFound("That has been changed or forgotten since.")

    return f"That is now {(await context.home.state.write(lower)).label}, and available here."


async def _list(context: Context, words: str) -> str:
    def read(tx: HomeTransaction) -> str:
        screen = screen_of(tx)
        if words:
            return _lines(context, tx, search(tx, words, MOST_FOUND, screen)) or "Nothing that I keep matches that."
        groups = {
            title: select(tx, NEWEST, screen, MOST_LISTED + 1, kind=kind)
            for title, kind in (("Memories", "memory"), ("People and things", "entity"), ("Promises", "promise"))
        }
        groups["Waiting for your `/label` or `/forget`"] = select(tx, PENDING, screen, MOST_LISTED + 1)
        parts = [f"{title}:\n{_lines(context, tx, found)}" for title, found in groups.items() if found]
        if forbidden := forbidden_ids(tx, "memory"):
            parts.append(f"Forbidden, and never shown: {', '.join(forbidden)}")
        return "\n\n".join(parts) or "I keep nothing for you here yet. Try `/remember my bike is blue`."

    return await context.home.state.read(read)


async def _forget(context: Context, text: str) -> str:
    def forget(tx: HomeTransaction) -> str:
        try:
            keeping.forget(tx, [find(tx, text.strip("`"))])
        except NotFound:
            similar = search(tx, text, MOST_FOUND, screen_of(tx))
            exact = [note for note in similar if folded(text) == folded(note.text)]
            holding = exact or [note for note in similar if folded(text) in folded(note.text)]
            if len(holding) != 1:
                listed = _lines(context, tx, holding or similar)
                return f"Which one? Send /forget with its id.\n{listed}" if listed else "Nothing here matches that."
            keeping.forget(tx, holding)
        return "Forgotten."

    home = context.home
    if not text:
        return "Send `/forget` with an id from /memories, with some of the memory's words, or with `all`."
    if text.lower() in ("all", "everything"):
        await context.propose(
            "forget_all", {}, "Forget every memory, transcript, entity and promise that is shown here."
        )
        return "This cannot be undone."
    return await home.state.write(forget, scrub=True)


async def _forget_all(context: Context, arguments: dict[str, Any]) -> str:
    await keeping.forget_all(context.home, "TRUE ORDER BY key DESC")
    return "Forgotten."


async def _search(context: Context, arguments: Query) -> str:
    def read(tx: HomeTransaction) -> str:
        found, zone = search(tx, arguments.query, MOST_FOUND, screen_of(tx)), time_zone(read_profile(tx))
        context.has_read(highest_label(found))
        return "\n".join(f"- {line(note, zone, FOUND_LENGTH, arguments.query)}" for note in found)

    return await context.home.state.read(read) or "Nothing was found."


async def _propose(context: Context, arguments: Fact) -> str:
    text = " ".join(arguments.text.split())
    await context.propose("remember", {"text": text}, f"Remember this? {text}")
    return "Not saved. The person has been asked to confirm."


def _lines(context: Context, tx: HomeTransaction, notes: list[Note]) -> str:
    context.has_read(highest_label(notes))
    zone = time_zone(read_profile(tx))
    lines = [
        f"- `{note.id}` ({note.label}) {' '.join(line(note, zone, LISTED_LENGTH).split())}"
        for note in notes[:MOST_LISTED]
    ]
    return "\n".join([*lines, *["- …and older ones, which `/memories WORDS` finds."] * (len(notes) > MOST_LISTED)])


def _id_and_rest(text: str, usage: str) -> tuple[str, str]:
    if len(parts := text.split(maxsplit=1)) < 2:
        raise Invalid(usage)
    return parts[0].strip("`"), parts[1]
