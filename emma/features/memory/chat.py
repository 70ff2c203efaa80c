"""Memory in a chat. The person's commands save and forget; the model can only search and propose."""

import re
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field

from emma.base.errors import Invalid, NotFound
from emma.base.levels import Level
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.lines import line
from emma.features.memory.memory import Memory
from emma.features.memory.ranking import search
from emma.features.undo import undo_with
from emma.homes.note_changes import keep_here, take_back
from emma.homes.notes import OF_KIND, PENDING, Note, find, forbidden_ids, newest
from emma.homes.transaction import HomeTransaction
from emma.text.scanner import SECRETS, Scanner
from emma.text.search.question import Question
from emma.text.search.terms import folded

LEVELS = "|".join(map(str, Level))
LABELLED = re.compile(rf"({LEVELS})\s*:\s*", re.IGNORECASE)
MOST_LISTED, LISTED_LENGTH = 30, 300
MOST_FOUND, FOUND_LENGTH = 10, 1000


class Query(BaseModel):
    query: str


class Fact(BaseModel):
    text: Annotated[str, Field(min_length=1, max_length=1000)]


def remembering(memory: Memory, scanner: Scanner) -> Ability:
    async def remember(context: Context, text: str) -> str:
        if not text:
            return "Tell me what to keep, as in `/remember my bike is blue` or `/remember sensitive: …`."
        chosen = LABELLED.match(text)
        label = Level.of_label(chosen[1]) if chosen else None
        return await save(context, text[chosen.end() if chosen else 0 :], label)

    async def remember_proposed(context: Context, arguments: dict[str, Any]) -> str:
        return await save(context, arguments["text"], None)

    async def save(context: Context, text: str, label: Level | None) -> str:
        note_id = context.new_id("note", 10)
        note = await memory.remember(context.home, text, label, note_id)
        await undo_with(context, "unsave", {"notes": [(note.id, note.identity)] if note.id == note_id else []})
        return await receipt(context, note)

    async def correct(context: Context, text: str) -> str:
        note_id, wording = _id_and_rest(text, "Send `/correct ID the right text`. /memories shows the ids.")
        note = await memory.change(context.home, lambda tx: find(tx, note_id), text=wording, pending=False)
        await undo_with(context, "no_copy", {})
        return await receipt(context, note, "Corrected and saved")

    async def relabel(context: Context, text: str) -> str:
        usage = "Send `/label ID LEVEL`, where the level is open, private, sensitive or forbidden."
        note_id, name = _id_and_rest(text, usage)
        if not re.fullmatch(LEVELS, name.lower()):
            raise Invalid(usage)
        note = await memory.relabel(context.home, lambda tx: find(tx, note_id), Level.of_label(name))
        if note.label > note.own_label:
            return f"That is {note.label}, not {note.own_label}, because of something in it."
        return f"That is now {note.label}."

    async def forget(context: Context, text: str) -> str:
        if not text:
            return "Send `/forget` with an id from /memories, with some of the memory's words, or with `all`."
        if text.lower() in ("all", "everything"):
            await context.propose(
                "forget_all", {}, "Forget every memory, transcript, entity and promise that is shown here."
            )
            return "This cannot be undone."
        await memory.forget(context.home, lambda tx: _by_id_or_words(tx, text))
        await undo_with(context, "no_copy", {})
        return "Forgotten."

    async def forget_all(context: Context, arguments: dict[str, Any]) -> str:
        await memory.forget_all(context.home)
        await undo_with(context, "no_copy", {})
        return "Forgotten."

    async def receipt(context: Context, note: Note, done: str = "Saved") -> str:
        saved, is_shown_here = f"{done} as {note.label} (id {note.id}).", note.label <= context.caller.clearance
        if note.label is Level.FORBIDDEN:
            return f"{saved} I will never repeat it: only your export will hold it."
        if scanner.redact(note.text, SECRETS) != note.text:
            where = (
                "send /login"
                if is_shown_here
                else f"send /login from an account that is cleared for what is {note.label}"
            )
            return (
                f"{saved} A password or key never goes to a model or into a chat. To read it on your own page, {where}."
            )
        if not is_shown_here:
            summary = f"Keep {note.id} available here too, as {context.caller.clearance}."
            await context.propose("keep_here", {"id": note.id, "identity": note.identity}, summary)
            return f"{saved} That is above what this chat may show, so I will not bring it up here."
        if note.label > Level.OPEN:
            return f"{saved} To have it on Telegram, LINE and email too, send `/label {note.id} open`."
        return saved

    return Ability(
        commands=[
            Command("remember", "TEXT", "Keep something in mind", remember),
            Command("memories", "[WORDS]", "List or search what I keep for you", partial(_list, memory)),
            Command("forget", "ID|WORDS|all", "Delete a memory for good", forget),
            Command("correct", "ID TEXT", "Reword a memory", correct),
            Command("label", "ID LEVEL", "Choose where a memory may appear", relabel),
        ],
        tools=[
            Tool(
                "search_memory",
                "Search the person's saved memories, transcripts and contacts.",
                Query,
                partial(_search, memory),
            ),
            Tool(
                "propose_memory", "Offer to remember a fact. Nothing is saved until they confirm.", Fact, _propose, True
            ),
        ],
        actions={
            "remember": remember_proposed,
            "keep_here": _keep_here,
            "forget_all": forget_all,
            "unsave": _unsave,
            "no_copy": _no_copy,
        },
    )


async def _unsave(context: Context, arguments: dict[str, Any]) -> str:
    if not (saved := arguments["notes"]):
        return "I had that already, so it stays. /forget deletes it."
    gone = await context.home.state.write(lambda tx: [take_back(tx, *note) for note in saved], scrub=True)
    return "Undone: I no longer keep that." if any(gone) else "That has been changed or forgotten since."


async def _no_copy(context: Context, arguments: dict[str, Any]) -> str:
    return (
        "I keep no copy of words that you forget or correct, so I cannot bring them back. /remember saves them again."
    )


async def _keep_here(context: Context, arguments: dict[str, Any]) -> str:
    if note := await context.home.state.write(lambda tx: keep_here(tx, arguments["id"], arguments["identity"])):
        return f"That is now {note.label}, and available here."
    raise NotFound("That has been changed or forgotten since.")


async def _list(memory: Memory, context: Context, words: str) -> str:
    question = await memory.question(context.home, words)

    def read(tx: HomeTransaction) -> str:
        if words:
            return _lines(tx, search(tx, question, MOST_FOUND)) or "Nothing that I keep matches that."
        groups = {
            title: newest(tx, OF_KIND, MOST_LISTED + 1, kind=kind)
            for title, kind in (("Memories", "memory"), ("People and things", "entity"), ("Promises", "promise"))
        }
        groups["Waiting for your `/label` or `/forget`"] = newest(tx, PENDING, MOST_LISTED + 1)
        parts = [f"{title}:\n{_lines(tx, found)}" for title, found in groups.items() if found]
        if forbidden := forbidden_ids(tx, "memory"):
            parts.append(f"Forbidden, and never shown: {', '.join(forbidden)}")
        return "\n\n".join(parts) or "I keep nothing for you here yet. Try `/remember my bike is blue`."

    return await context.home.state.read(read)


def _by_id_or_words(tx: HomeTransaction, text: str) -> Note:
    """Returns the one note that a text picks out, or raises with the candidates."""
    with suppress(NotFound):
        return find(tx, text.strip("`"))
    similar = search(tx, Question(text), MOST_FOUND)
    exact = [note for note in similar if folded(text) == folded(note.text)]
    holding = exact or [note for note in similar if folded(text) in folded(note.text)]
    if len(holding) == 1:
        return find(tx, holding[0].id, holding[0].kind, holding[0].session_id)
    listed = _lines(tx, holding or similar)
    raise NotFound(f"Which one? Send /forget with its id.\n{listed}" if listed else "Nothing here matches that.")


async def _search(memory: Memory, context: Context, arguments: Query) -> str:
    question = await memory.question(context.home, arguments.query)

    def read(tx: HomeTransaction) -> str:
        found, zone = search(tx, question, MOST_FOUND), time_zone(read_profile(tx))
        return "\n".join(f"- {line(note, zone, FOUND_LENGTH, arguments.query)}" for note in found)

    return await context.home.state.read(read) or "Nothing was found."


async def _propose(context: Context, arguments: Fact) -> str:
    text = " ".join(arguments.text.split())
    context.sources.add_proposed_note(Note("memory", text, Level.OPEN).identity, text)
    await context.propose("remember", {"text": text}, f"Remember this? {text}")
    return "Not saved. The person has been asked to confirm."


def _lines(tx: HomeTransaction, notes: list[Note]) -> str:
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
