"""Finds and lists notes in a chat, for the person and for the model."""

from pydantic import BaseModel

from emma.base.errors import NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.lines import line
from emma.features.memory.memory import Memory
from emma.features.memory.ranking import search
from emma.homes.notes import OF_KIND, PENDING, Note, find, forbidden_ids, newest
from emma.homes.transaction import HomeTransaction
from emma.text.search.question import Question
from emma.text.search.terms import folded
from emma.text.sentences import LEVEL_NAMES
from emma.text.translations import ENGLISH

MOST_LISTED, LISTED_LENGTH = 30, 300
MOST_FOUND, FOUND_LENGTH = 10, 1000


class Query(BaseModel):
    query: str


async def list_notes(memory: Memory, context: Context, words: str) -> str:
    question = await memory.question(context.home, words)

    def read(tx: HomeTransaction) -> str:
        if words:
            return numbered_lines(tx, context, search(tx, question, MOST_FOUND)) or context.say(
                "Nothing that I keep matches that."
            )
        groups = {
            title: newest(tx, OF_KIND, MOST_LISTED + 1, kind=kind)
            for title, kind in (
                (context.say("Memories"), "memory"),
                (context.say("People and things"), "entity"),
                (context.say("Promises"), "promise"),
            )
        }
        groups[context.say("Waiting for your `/label` or `/forget`")] = newest(tx, PENDING, MOST_LISTED + 1)
        parts = [f"{title}:\n\n{numbered_lines(tx, context, found)}" for title, found in groups.items() if found]
        if forbidden := forbidden_ids(tx, "memory"):
            parts.append(context.say("Forbidden, and never shown: {ids}", ids=", ".join(forbidden)))
        return "\n\n".join(parts) or context.say("I keep nothing for you here yet. Try `/remember my bike is blue`.")

    return await context.home.state.read(read)


def by_id_or_words(tx: HomeTransaction, context: Context, text: str, command: str) -> Note:
    """Returns the one note that a text picks out, or raises with the candidates."""
    note_id = context.topic.id_for("note", text)
    try:
        return find(tx, note_id)
    except NotFound:
        # A number from a list that is gone must not be taken for a memory's words.
        if note_id != text.strip("`") or (text.isdigit() and len(text) <= 2):
            raise NotFound(Phrase("I can't tell which one that is. Send /memories for the numbers.")) from None
    similar = search(tx, Question(text), MOST_FOUND)
    exact = [note for note in similar if folded(text) == folded(note.text)]
    holding = exact or [note for note in similar if folded(text) in folded(note.text)]
    if len(holding) == 1:
        return find(tx, holding[0].id, holding[0].kind, holding[0].session_id)
    listed = numbered_lines(tx, context, holding or similar)
    raise NotFound(
        Phrase("Which one? Send {command} with its number.\n\n{listed}", command=command, listed=listed)
        if listed
        else Phrase("Nothing here matches that.")
    )


async def search_notes(memory: Memory, context: Context, arguments: Query) -> str:
    question = await memory.question(context.home, arguments.query)

    def read(tx: HomeTransaction) -> str:
        found, zone = search(tx, question, MOST_FOUND), time_zone(read_profile(tx))
        return "\n".join(f"- {line(note, zone, FOUND_LENGTH, arguments.query, say=ENGLISH)}" for note in found)

    return await context.home.state.read(read) or "Nothing was found."


def numbered_lines(tx: HomeTransaction, context: Context, notes: list[Note]) -> str:
    zone, say, lines = time_zone(read_profile(tx)), context.say, []
    for note in notes[:MOST_LISTED]:
        marks = [say(LEVEL_NAMES[note.label]), *[say("pinned")] * note.standing]
        text = " ".join(line(note, zone, LISTED_LENGTH, say=say).split())
        lines.append(f"{context.topic.number('note', note.id)}. ({', '.join(marks)}) {text}")
    return "\n".join(
        [*lines, *[context.say("- …and older ones, which `/memories WORDS` finds.")] * (len(notes) > MOST_LISTED)]
    )
