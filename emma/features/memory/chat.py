"""Memory in a chat. The person's commands save and forget; the model can only search and propose."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from emma.base.errors import Invalid, NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.account.preferences import write_preferences
from emma.features.memory.lookup import Query, by_id_or_words, list_notes, numbered_lines, search_notes
from emma.features.memory.memory import MOST_PINNED, FindNote, Memory
from emma.features.memory.receipts import Receipts, with_pin_warning
from emma.features.memory.suggesting import suggestion_tool
from emma.features.undo import undo_with
from emma.homes.home import Home
from emma.homes.note_changes import keep_here, mark_replacing, take_back
from emma.homes.notes import Note, find, select
from emma.homes.sources import Sources
from emma.homes.transaction import HomeTransaction
from emma.text.scanner import Scanner
from emma.text.sentences import LEVEL_NAMES

LEVELS = "|".join(map(str, Level))
LABELLED = re.compile(rf"({LEVELS})\s*:\s*", re.IGNORECASE)
LEARNING = {
    "offer": Phrase("When you mention a lasting fact, I offer to remember it."),
    "save": Phrase(
        "When you mention a lasting fact in a direct chat, I save your words and tell you. /undo takes them back."
    ),
    "off": Phrase("I do not look for facts in what you say."),
}
OPEN_BY_DEFAULT = Phrase(
    "Done: your everyday notes are open from now on. `/remember private: …` keeps one off your "
    "messaging apps. Earlier notes keep their labels, and /clearance can let an app see those "
    "too."
)


def remembering(memory: Memory, scanner: Scanner) -> Ability:
    chat = _MemoryChat(memory, Receipts(memory, scanner))
    return Ability(
        commands=[
            Command("remember", Phrase("TEXT"), Phrase("Keep something in mind"), chat.remember),
            Command(
                "memories", Phrase("[WORDS]"), Phrase("List or search what I keep for you"), partial(list_notes, memory)
            ),
            Command("forget", Phrase("NUMBER|WORDS|all"), Phrase("Delete a memory for good"), chat.forget),
            Command("correct", Phrase("NUMBER TEXT"), Phrase("Reword a memory"), chat.correct),
            Command("label", Phrase("NUMBER|default LEVEL"), Phrase("Choose where a memory may appear"), chat.relabel),
            Command(
                "pin",
                Phrase("[NUMBER|WORDS]"),
                Phrase("Have me keep a memory in mind always"),
                partial(chat.pin, standing=True),
            ),
            Command(
                "unpin",
                Phrase("NUMBER|WORDS"),
                Phrase("Have it come up only when it is relevant"),
                partial(chat.pin, standing=False),
            ),
            Command("learning", "[offer|save|off]", Phrase("Choose what I do with facts that I notice"), _learning),
        ],
        tools=[
            Tool(
                "search_memory",
                "Search the person's saved memories, transcripts and contacts.",
                Query,
                partial(search_notes, memory),
            ),
            suggestion_tool(memory),
        ],
        actions={
            "remember": chat.remember_proposed,
            "correct": chat.correct_proposed,
            "forget": chat.forget_proposed,
            "retire": chat.forget_proposed,
            "forget_all": chat.forget_all,
            "keep_here": _keep_here,
            "open_by_default": chat.open_by_default,
            "unsave": _unsave,
            "restore": chat.restore,
            "no_copy": _no_copy,
        },
        declines={"retire": _keep_both, "open_by_default": _stay_private},
    )


@dataclass(frozen=True)
class _MemoryChat:
    memory: Memory
    receipts: Receipts

    async def remember(self, context: Context, text: str) -> str:
        if not text:
            return context.say("Tell me what to keep, as in `/remember my bike is blue` or `/remember sensitive: …`.")
        chosen = LABELLED.match(text)
        label = Level.of_label(chosen[1]) if chosen else None
        return await self._save(context, context.home, text[chosen.end() if chosen else 0 :], label)

    async def remember_proposed(self, context: Context, arguments: dict[str, Any]) -> str:
        # Their own words owe nothing to the notes in the prompt, so they are labelled as if they had been typed.
        as_typed = arguments.get("is_own") and context.sources.label < Level.SENSITIVE
        home = context.home.made_from(Sources()) if as_typed else context.home
        return await self._save(context, home, arguments["text"], None)

    async def correct(self, context: Context, text: str) -> str:
        return await self._correct(
            context,
            *_id_and_rest(context, text, Phrase("Send `/correct NUMBER the right text`. /memories shows the numbers.")),
        )

    async def correct_proposed(self, context: Context, arguments: dict[str, Any]) -> str:
        return await self._correct(context, arguments["about"][0], arguments["text"])

    async def relabel(self, context: Context, text: str) -> str:
        usage = Phrase("Send `/label NUMBER LEVEL`, where the level is open, private, sensitive or forbidden.")
        note_id, name = _id_and_rest(context, text, usage)
        if note_id.lower() == "default":
            await context.home.state.write(lambda tx: write_preferences(tx, {"default_label": name.lower()}))
            label = Level.of_label(name)
            return context.say(
                "From now on, a memory that you give no label is {label}. Earlier ones keep theirs.",
                label=LEVEL_NAMES[label],
            )
        if not re.fullmatch(LEVELS, name.lower()):
            raise Invalid(usage)
        was = await context.home.state.read(lambda tx: find(tx, note_id))
        note = await self.memory.relabel(context.home, lambda tx: find(tx, note_id), Level.of_label(name))
        await undo_with(context, "restore", {"id": note.id, "own_label": was.own_label})
        if note.label > note.own_label:
            return with_pin_warning(
                context.say(
                    "That is {label}, not {own_label}, because of something in it.",
                    label=LEVEL_NAMES[note.label],
                    own_label=LEVEL_NAMES[note.own_label],
                ),
                note,
                context.say,
            )
        return with_pin_warning(context.say("That is now {label}.", label=LEVEL_NAMES[note.label]), note, context.say)

    async def pin(self, context: Context, text: str, *, standing: bool) -> str:
        if not text:
            listed = await context.home.state.read(
                lambda tx: numbered_lines(tx, context, select(tx, "standing ORDER BY key", MOST_PINNED))
            )
            return (
                context.say("Pinned:\n{listed}", listed=listed)
                if listed
                else context.say("Nothing is pinned here. Send /pin with a memory's number or words.")
            )
        command = "/pin" if standing else "/unpin"
        was = await context.home.state.read(lambda tx: by_id_or_words(tx, context, text, command))
        note = await self.memory.change(context.home, lambda tx: find(tx, was.id), standing=standing)
        await undo_with(context, "restore", {"id": note.id, "standing": was.standing})
        return await self.receipts.for_pin(context, note)

    async def restore(self, context: Context, arguments: dict[str, Any]) -> str:
        """Undoes a pin or a label."""
        fields = (
            {"standing": arguments["standing"]}
            if "standing" in arguments
            else {"own_label": Level(arguments["own_label"])}
        )
        note = await self.memory.change(context.home, lambda tx: find(tx, arguments["id"]), **fields)
        undone = (
            context.say("Undone: it is {label}, and pinned.", label=LEVEL_NAMES[note.label])
            if note.standing
            else context.say("Undone: it is {label}, and not pinned.", label=LEVEL_NAMES[note.label])
        )
        return with_pin_warning(undone, note, context.say)

    async def forget(self, context: Context, text: str) -> str:
        if not text:
            return context.say(
                "Send `/forget` with a number from /memories, with some of the memory's words, or with `all`."
            )
        if text.lower() in ("all", "everything"):
            await context.propose(
                "forget_all", {}, context.say("Forget every memory, transcript, entity and promise that is shown here.")
            )
            return context.say("This cannot be undone.")
        return await self._forget(context, lambda tx: by_id_or_words(tx, context, text, "/forget"))

    async def forget_proposed(self, context: Context, arguments: dict[str, Any]) -> str:
        return await self._forget(context, lambda tx: find(tx, arguments["about"][-1]))

    async def forget_all(self, context: Context, arguments: dict[str, Any]) -> str:
        await self.memory.forget_all(context.home)
        await undo_with(context, "no_copy", {})
        return context.say("Forgotten.")

    async def open_by_default(self, context: Context, arguments: dict[str, Any]) -> str:
        def as_saved(tx: HomeTransaction) -> Note:
            if (note := find(tx, arguments["id"])).label is not Level.PRIVATE:
                raise NotFound(Phrase("It has been given a label of its own since."))
            return note

        await context.home.state.write(lambda tx: write_preferences(tx, {"default_label": "open"}))
        with suppress(NotFound):
            await self.memory.relabel(context.home, as_saved, Level.OPEN)
        return context.say(OPEN_BY_DEFAULT)

    async def _save(self, context: Context, home: Home, text: str, label: Level | None) -> str:
        note_id = context.new_id("note", 10)
        kept = await self.memory.remember(home, text, label, note_id)
        is_new = kept.note.id == note_id
        await undo_with(context, "unsave", {"notes": [(note_id, kept.note.identity)] if is_new else []})
        return await self.receipts.for_save(context, kept, by_default=label is None and is_new)

    async def _correct(self, context: Context, note_id: str, text: str) -> str:
        kept = await self.memory.correct(context.home, lambda tx: find(tx, note_id), text, pending=False)
        await undo_with(context, "no_copy", {})
        return with_pin_warning(await self.receipts.for_save(context, kept, is_corrected=True), kept.note, context.say)

    async def _forget(self, context: Context, find_note: FindNote) -> str:
        await self.memory.forget(context.home, find_note)
        await undo_with(context, "no_copy", {})
        return context.say("Forgotten.")


async def _learning(context: Context, text: str) -> str:
    changes = {"learning": text.lower()} if text else {}
    chosen = (await context.home.state.write(lambda tx: write_preferences(tx, changes), scrub=True))["learning"]
    first, second = (f"`/learning {name}`" for name in LEARNING if name != chosen)
    how = context.say("To change that, send {first} or {second}.", first=first, second=second)
    return f"{context.say(LEARNING[chosen])} {how}"


async def _keep_both(context: Context, arguments: dict[str, Any]) -> str:
    await context.home.state.write(lambda tx: mark_replacing(tx, find(tx, arguments["about"][0]).key, None))
    return context.say("I keep both, as equally true.")


async def _stay_private(context: Context, arguments: dict[str, Any]) -> str:
    return context.say("They stay private. `/label default open` changes that later.")


async def _unsave(context: Context, arguments: dict[str, Any]) -> str:
    if not (saved := arguments["notes"]):
        return context.say("I had that already, so it stays. /forget deletes it.")
    gone = await context.home.state.write(lambda tx: [take_back(tx, *note) for note in saved], scrub=True)
    return (
        context.say("Undone: I no longer keep that.")
        if any(gone)
        else context.say("That has been changed or forgotten since.")
    )


async def _no_copy(context: Context, arguments: dict[str, Any]) -> str:
    return context.say(
        "I keep no copy of words that you forget or correct, so I cannot bring them back. /remember saves them again."
    )


async def _keep_here(context: Context, arguments: dict[str, Any]) -> str:
    if note := await context.home.state.write(lambda tx: keep_here(tx, arguments["id"], arguments["identity"])):
        return context.say("That is now {label}, and available here.", label=LEVEL_NAMES[note.label])
    raise NotFound(Phrase("That has been changed or forgotten since."))


def _id_and_rest(context: Context, text: str, usage: Phrase) -> tuple[str, str]:
    if len(parts := text.split(maxsplit=1)) < 2:
        raise Invalid(usage)
    return context.topic.id_for("note", parts[0]), parts[1]
