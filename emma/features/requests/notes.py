"""Remembering and forgetting in plain words, by way of the commands that do the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.features.memory.ranking import search
from emma.features.requests.acts import Act, AskedWhich, saying
from emma.features.requests.matching import share_found, telling_words
from emma.features.requests.recognising import PlainRequest
from emma.features.requests.wording import wording_of
from emma.features.spaces.forgetting import SharedNote, SpaceForgetting
from emma.homes.notes import Note, select
from emma.text.languages import plain
from emma.text.scanner import SECRETS
from emma.text.search.question import Question

CANDIDATES = 20
MOST_OFFERED = 5
WORTH_ASKING = 0.5
SHOWN_LENGTH = 300


@dataclass(frozen=True)
class NoteRequests:
    commands: Mapping[str, Command]
    in_spaces: SpaceForgetting

    async def act_for(self, context: Context, request: PlainRequest) -> Act | None:
        match request.intent:
            case "remember":
                return Act(partial(self._remember, context, request.what), unsaid=request.what)
            case "list":
                return Act(partial(self.commands["memories"].run, context, ""))
            case "forget_all":
                return Act(partial(self.commands["forget"].run, context, "all"))
        act = await self._forgetting(context, request)
        return act and replace(act, unsaid=request.what)

    async def _remember(self, context: Context, text: str) -> str:
        receipt = await self.commands["remember"].run(context, text)
        about = context.topic.now.about
        note = about and await _note(context, about[1])
        return (
            context.say("I will remember: {note}\n{receipt}", note=_whole(context, note), receipt=receipt)
            if note
            else receipt
        )

    async def _forgetting(self, context: Context, request: PlainRequest) -> Act | None:
        topic = context.topic
        if request.number and "note" in topic.lists:
            return await self._forget(context, topic.id_for("note", str(request.number)))
        if not request.what:
            that_one = topic.that_one("note")
            return await self._forget(context, that_one) if that_one and not request.number else None
        words = telling_words(request.what, request.language)
        is_explicit = wording_of(request.language).has("about_a_note", plain(context.turn.words))
        found = await context.home.state.read(lambda tx: search(tx, Question(" ".join(words)), CANDIDATES))
        shares = [(share_found(words, note.text), note) for note in found if note.kind in ("memory", "promise")]
        named = [note for share, note in shares if share == 1]
        is_clear = is_explicit or len(words) > 1
        shared = await self.in_spaces.named(context, words or plain(request.what).split()) if is_clear else []
        # There is no way back, so one word in passing, as in "forget the budget", is not enough.
        if len(named) == 1 and is_clear:
            return await self._forget(context, named[0].id, shared)
        if len(shared) == 1 and not named:
            return Act(partial(shared[0].propose_removal, context))
        if shared and not named:
            return saying(context, "\n".join(each.how_to_remove(context) for each in shared))
        if offered := named or [note for share, note in shares if share >= WORTH_ASKING and is_explicit]:
            return Act(partial(_ask_which, context, request, offered[:MOST_OFFERED]))
        if is_explicit:
            return saying(
                context,
                Phrase("Nothing that I keep matches that. Ask me what I know about you, and give me its number."),
            )
        return None

    async def _forget(self, context: Context, note_id: str, shared: Sequence[SharedNote] = ()) -> Act:
        note = await _note(context, note_id)

        async def forget() -> str:
            receipt = await self.commands["forget"].run(context, note_id)
            # A client that keeps the history would send the words back.
            if note and context.turn.history is None:
                receipt = context.say("Forgotten: {note}", note=_shown(context, note))
            return "\n".join([receipt, *(each.how_to_remove(context) for each in shared)])

        return Act(forget, kept_receipt="Forgotten.")


async def is_in_a_note(context: Context, words: str, language: str) -> bool:
    """Returns whether one of the person's own notes has all of these words."""
    telling = telling_words(words, language)
    found = await context.home.state.read(lambda tx: search(tx, Question(" ".join(telling)), CANDIDATES))
    return any(share_found(telling, note.text) == 1 for note in found)


async def _ask_which(context: Context, request: PlainRequest, notes: list[Note]) -> str:
    if len(notes) == 1:
        shown = _shown(context, notes[0])
        await context.propose(
            "forget", {"about": [notes[0].id]}, context.say("Forget this for good? {shown}", shown=shown)
        )
        return ""
    context.topic.now.question = AskedWhich(request)
    lines = (f"{context.topic.number('note', note.id)}. {_shown(context, note)}" for note in notes)
    return "\n".join([context.say("Which one shall I forget? Give me its number."), "", *lines])


async def _note(context: Context, note_id: str) -> Note | None:
    """Returns a note if it may be shown here."""
    return next(iter(await context.home.state.read(lambda tx: select(tx, "id = :id", 1, id=note_id))), None)


def _whole(context: Context, note: Note) -> str:
    return " ".join(context.home.state.scope.scanner.redact(note.text, SECRETS).split())


def _shown(context: Context, note: Note) -> str:
    text = _whole(context, note)
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"
