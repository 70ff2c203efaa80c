"""The way in for everything that is saved or changed: it is checked and scanned here, whichever surface sent it."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from emma.errors import Invalid
from emma.homes.clearance import HomeTransaction
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.levels import Level
from emma.memory import keeping
from emma.memory.extractor import Extractor
from emma.memory.names import spelled
from emma.memory.notes import MAX_NAME, MAX_TEXT, Note
from emma.sanitizer import SECRETS, Scanner, label_for

# A commit of index pages holds up everyone's syncs, so a large ingest makes few, with the owner's turns in between.
TRANSACTION_CHARACTERS = 1_000_000
BATCH_CHARACTERS = 200_000  # What is indexed at once, which bounds the memory that it takes
CHARACTERS_A_NOTE = 100  # What one costs beyond its text


class Memory:
    def __init__(self, homes: Homes, scanner: Scanner, extractor: Extractor) -> None:
        self._homes = homes
        self._scanner = scanner
        self._extractor = extractor

    async def remember(self, caller: Caller, text: str, label: Level | None = None) -> Note:
        (note,) = await self.keep(
            caller, [Note("memory", text.strip(), caller.default_label if label is None else label)]
        )
        return note

    async def keep(self, caller: Caller, notes: Sequence[Note]) -> list[Note]:
        """Returns them as stored. Saving again is harmless, so an ingest that was cut off can just be repeated."""
        home = self._homes.of(caller)
        saved: list[Note] = []
        for note in notes:
            _check(note)
        for batch in _batches(notes, TRANSACTION_CHARACTERS):
            saved += await self._save(home, batch, is_last=len(saved) + len(batch) == len(notes))
        self._extractor.notice(caller)
        return saved

    async def change(self, caller: Caller, home: Home, find: Callable[[HomeTransaction], Note], **fields: Any) -> Note:
        """Detectors look only at new text, so a person can overrule them by relabelling."""

        def change(tx: HomeTransaction) -> Note:
            note, changes = find(tx), dict(fields)
            if note.label is Level.FORBIDDEN:
                raise Invalid("What is forbidden can only be forgotten.", code="forbidden")
            if note.kind == "relation" and "text" in changes:
                raise Invalid("A relation cannot be reworded. Forget it, and add the right one.")
            _check(changed := replace(note, **changes))
            if "own_label" in changes:
                changes["pinned"] = False
            if changed.text != note.text:
                chosen = changes.get("own_label", note.label if note.origin else note.own_label)
                changes["own_label"] = max(chosen, label_for(self._scanner, changed.text))
            return keeping.change(tx, note, **changes)

        note = await home.state.write(change, scrub=True)
        self._extractor.notice(caller)
        return note

    def holds_secret(self, note: Note) -> bool:
        return bool(self._scanner.scan(note.text, SECRETS))

    async def _save(self, home: Home, batch: list[Note], *, is_last: bool) -> list[Note]:
        def save(tx: HomeTransaction) -> list[Note]:
            scanned = [replace(n, own_label=max(n.own_label, label_for(self._scanner, n.text))) for n in batch]
            return [note for part in _batches(scanned, BATCH_CHARACTERS) for note in keeping.save(tx, part)]

        # Only a segment can replace another text.
        return await home.state.write(save, scrub=is_last and batch[0].kind == "segment")


def _check(note: Note) -> None:
    field, limit = ("name", MAX_NAME) if note.kind == "entity" else ("text", MAX_TEXT)
    if len(note.text) > limit:
        raise Invalid(f"The {field} of one {note.kind} can be at most {limit:,} characters long.", param=field)
    if note.kind != "segment" and not (spelled(note.text) if note.kind == "entity" else note.text).strip():
        raise Invalid(f"The {field} of that {note.kind} has no words.", param=field)


def _batches(notes: Sequence[Note], limit: int) -> list[list[Note]]:
    batches: list[list[Note]] = []
    size = limit
    for note in notes:
        if size >= limit:
            batches.append([])
            size = 0
        batches[-1].append(note)
        size += len(note.text) + CHARACTERS_A_NOTE
    return batches
