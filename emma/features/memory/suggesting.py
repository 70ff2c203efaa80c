"""The model's tool for proposing to save, correct or forget a memory. The person's word decides."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from emma.base.errors import Invalid, NotFound
from emma.base.levels import Level
from emma.features.ability import Context, Tool
from emma.features.account.preferences import read_preferences
from emma.features.memory.memory import Memory
from emma.features.memory.own_words import statements, stating
from emma.features.memory.ranking import search
from emma.features.memory.receipts import ask_about_apps
from emma.features.undo import undo_with
from emma.homes.notes import Note
from emma.homes.sources import Sources
from emma.homes.transaction import HomeTransaction
from emma.text.search.question import Question
from emma.text.search.restatements import content_terms
from emma.text.sentences import LEVEL_NAMES

# Written out, since it is sent on every turn.
PURPOSE = "Ask to remember text. old: quote a note to replace it with text, or alone to forget it."
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}, "old": {"type": "string"}}}
ASKED = "Nothing has changed. The person has been asked to confirm."
MOST_ALIKE, SHOWN_LENGTH = 8, 300


class Suggestion(BaseModel):
    text: Annotated[str, Field(max_length=1000)] | None = None
    old: Annotated[str, Field(max_length=1000)] | None = None


def suggestion_tool(memory: Memory) -> Tool[Any]:
    async def run(context: Context, suggestion: Suggestion) -> str:
        text, quoted = (" ".join((part or "").split()) for part in (suggestion.text, suggestion.old))
        old = await context.home.state.read(lambda tx: _quoted_note(tx, quoted)) if quoted else None
        if text and not old:  # Small models fill in every field, so an `old` that names no note is passed over.
            return await _remember(memory, context, text)
        if not old:
            raise NotFound("No note has those words.") if quoted else Invalid("Give text, old or both.")
        if content_terms(text) == content_terms(old.text) and text.rstrip(".") == old.text.rstrip("."):
            return "That is saved already."
        shown = old.text if len(old.text) <= SHOWN_LENGTH else f"{old.text[:SHOWN_LENGTH]}…"
        if text:
            context.sources.add_proposed_note(Note("memory", text, Level.OPEN).identity, text)
            await context.propose(
                "correct",
                {"about": [old.id], "text": text},
                context.say("Change “{shown}” to “{text}”?", shown=shown, text=text),
            )
        else:
            await context.propose(
                "forget", {"about": [old.id]}, context.say("Forget this for good? {shown}", shown=shown)
            )
        return ASKED

    return Tool("propose_memory", PURPOSE, Suggestion, run, writes=True, schema=SCHEMA)


async def _remember(memory: Memory, context: Context, text: str) -> str:
    """Proposes a fact. For someone who has turned saving on, it saves the sentence of theirs that states it."""
    home, said = context.home, context.turn.words
    own = stating(text, statements(said)) if context.sources.label < Level.SENSITIVE else None
    if own and (await home.state.read(read_preferences))["learning"] == "save":
        note_id = context.new_id("note", 10)
        note = (await memory.remember(home.made_from(Sources()), own, note_id=note_id)).note
        if note.id == note_id:
            context.sources.add_proposed_note(note.identity, own)
            await undo_with(context, "unsave", {"notes": [(note.id, note.identity)]})
            context.receipts.append(
                "\n".join(
                    [
                        context.say("Saved as {label}: {text}", label=LEVEL_NAMES[note.label], text=own),
                        context.say("/undo takes that back."),
                    ]
                )
            )
            if note.label is Level.PRIVATE:
                await ask_about_apps(memory, context, note.id)
        return "It is saved."
    context.sources.add_proposed_note(Note("memory", text, Level.OPEN).identity, text)
    is_own = bool(own) and content_terms(text) <= content_terms(said)
    await context.propose("remember", {"text": text, "is_own": is_own}, context.say("Remember this? {text}", text=text))
    return ASKED


def _quoted_note(tx: HomeTransaction, quoted: str) -> Note | None:
    """Returns the memory that holds most of a quotation's words, if it holds half. The person is shown which."""
    terms = content_terms(quoted.lstrip("-0123456789: ") or quoted)  # A recalled note starts with its date.

    def shared(note: Note) -> int:
        return len(terms & content_terms(note.text))

    def choose() -> list[Note]:
        alike = [note for note in search(tx, Question(quoted), MOST_ALIKE) if note.kind == "memory"]
        return [note for note in sorted(alike, key=shared, reverse=True)[:1] if 0 < len(terms) <= 2 * shared(note)]

    return next(iter(tx.choose(choose)), None)
