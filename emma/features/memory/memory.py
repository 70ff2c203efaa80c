"""The operations on a person's notes, which the API, the page, the commands and the tools all call."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from msgspec.structs import replace

from emma.base.errors import Invalid
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.responsiveness import FEW, paced
from emma.base.worker import Worker
from emma.features.account.preferences import default_label
from emma.features.memory.extractor import Extractor
from emma.features.memory.indexer import Indexer
from emma.features.memory.offers import News
from emma.features.memory.recall import Recollection, clear_matches, recall
from emma.features.memory.replacement_rules import FactWording
from emma.features.memory.replacements import candidates, offer_to_retire, outdated_by
from emma.homes import note_changes
from emma.homes.backlog import has_backlog
from emma.homes.home import Home
from emma.homes.names import spelled
from emma.homes.notes import MAX_NAME, MAX_TEXT, Note
from emma.homes.transaction import HomeTransaction
from emma.homes.vectors import are_comparable, notes_are_behind
from emma.identity.clearances import OwnAccount, accounts_of, highest_clearance
from emma.identity.directory import Directory
from emma.models.embedding.embedder import Embedder
from emma.text.scanner.jobs import TextJobs
from emma.text.search.index import NOT_ANALYSED, Analysed, analyse_all
from emma.text.search.question import Question

FindNote = Callable[[HomeTransaction], Note]

# A commit of index pages holds up everyone's syncs, so a large ingest makes few, with the owner's turns in between.
TRANSACTION_CHARACTERS = 1_000_000
BATCH_CHARACTERS = 200_000  # What is indexed at once, which bounds the memory that it takes
CHARACTERS_A_NOTE = 100  # What one costs beyond its text


MOST_PINNED, LONGEST_PINNED = 20, 500  # Every turn carries them all.


class Kept(NamedTuple):
    note: Note
    offer_id: str | None = None  # Of the offer to retire the note that it replaces


class Memory:
    def __init__(
        self, directory: Directory, extractor: Extractor, worker: Worker, embedder: Embedder, indexer: Indexer
    ) -> None:
        self.news = News()
        self._embedder = embedder
        self._indexer = indexer
        self._worker = worker
        self._directory = directory
        self._extractor = extractor

    async def question(self, home: Home, words: str, label: Level = Level.OPEN) -> Question:
        """Returns what `ranking.search` looks for. For a note's own words, give its label."""
        return await self._embedder.question(words, home.caller.principal_id, max(label, home.sources.label))

    async def recall(
        self, home: Home, question: Question, zone: tzinfo, *, opening: bool, for_model: bool
    ) -> Recollection:
        """Returns what a turn is given. A home whose vectors are missing or outdated is indexed afterwards."""

        def read(tx: HomeTransaction) -> tuple[Recollection, bool, bool]:
            found = recall(tx, question, zone, opening=opening) if for_model else clear_matches(tx, question, zone)
            meaning, highest = question.meaning, self._embedder.clearance
            is_behind = bool(meaning and (not are_comparable(tx, meaning) or notes_are_behind(tx, highest)))
            return found, is_behind, has_backlog(tx)

        found, is_behind, is_unfinished = await home.state.read(read)
        if is_unfinished and not home.state.is_in_use:  # A crash has cut a change short.
            await home.state.write(note_changes.work_off_backlog, scrub=True)
        if is_behind:
            self._indexer.notice(home.caller.principal_id)
        return found

    async def remember(self, home: Home, text: str, label: Level | None = None, note_id: str = "") -> Kept:
        """Saves a memory, by default under the person's own default label, and notices what it replaces."""
        chosen = await home.state.read(default_label) if label is None else label
        (note,) = await self.save(home, [Note("memory", text.strip(), chosen, note_id or new_id(10))])
        return await self._with_replacement(home, note)

    async def correct(self, home: Home, find: FindNote, text: str, **fields: Any) -> Kept:
        """Rewords a note, and notices what it replaces now."""
        return await self._with_replacement(home, await self.change(home, find, text=text, **fields))

    async def save(self, home: Home, notes: Sequence[Note]) -> list[Note]:
        """Returns the notes as stored. Saving again is harmless, so an ingest that was cut off can be repeated."""

        def checked_batches() -> list[list[Note]]:
            for note in paced(notes):
                _check(note)
                note_changes.require_within(note.own_label, reach)
            return _batches(notes, TRANSACTION_CHARACTERS)

        reach, saved = await self._reach(home), list[Note]()
        for batch in checked_batches() if len(notes) < FEW else await asyncio.to_thread(checked_batches):
            saved += await self._save(home, batch, reach, is_last=len(saved) + len(batch) == len(notes))
        await self._extractor.notice(home.caller)
        await self._indexer.catch_up(home.caller.principal_id)
        return saved

    async def change(self, home: Home, find: FindNote, **fields: Any) -> Note:
        def change(tx: HomeTransaction) -> Note:
            note = find(tx)
            if note.label is Level.FORBIDDEN:
                raise Invalid(Phrase("What is forbidden can only be forgotten."), code="forbidden")
            if note.kind == "relation" and "text" in fields:
                raise Invalid(Phrase("A relation cannot be reworded. Forget it, and add the right one."))
            _check(changed := replace(note, **fields))
            if changed.standing:
                _check_pin(tx, changed, is_new=not note.standing)
            return note_changes.change(tx, note, reach, **fields)

        reach = await self._reach(home)
        note = await home.state.write(change, scrub=True)
        await self._extractor.notice(home.caller)
        await self._indexer.catch_up(home.caller.principal_id)
        return note

    async def relabel(self, home: Home, find: FindNote, label: Level) -> Note:
        """Gives a note the person's own label, which also confirms it if it was pending."""
        return await self.change(home, find, own_label=label, pending=False)

    async def forget(self, home: Home, find: FindNote) -> None:
        await home.state.write(lambda tx: note_changes.forget(tx, [find(tx)]), scrub=True)

    async def forget_all(self, home: Home, transcript: str | None = None) -> bool:
        """Forgets a transcript, or every note, in short transactions. Returns whether there was anything."""
        return await home.state.write(lambda tx: note_changes.forget_all(tx, transcript), scrub=True)

    async def accounts(self, home: Home) -> list[OwnAccount]:
        """Returns the person's accounts, so that a receipt can say where a note will appear."""
        return await self._directory.read(lambda tx: accounts_of(tx, home.caller))

    async def _with_replacement(self, home: Home, note: Note) -> Kept:
        if (
            note.kind != "memory"
            or note.label > home.clearance
            or not (wording := FactWording.of(note.text)).may_replace
        ):
            return Kept(note)
        question = Question(wording.search_words, (await self.question(home, note.text, note.label)).meaning)
        old = await home.state.read(lambda tx: outdated_by(wording, candidates(tx, note, question)))
        if old is None or old.key == note.replaces:
            return Kept(note)
        offer_id = await offer_to_retire(home, note, old)
        self.news.arrived(home.caller.principal_id)
        return Kept(note, offer_id)

    async def _reach(self, home: Home) -> Level:
        """Returns the highest label that the person could still read or undo from one of their surfaces."""
        highest = home.caller.clearance
        if highest < Level.SENSITIVE:
            highest = await self._directory.read(lambda tx: highest_clearance(tx, home.caller))
        return Level.FORBIDDEN if highest is Level.SENSITIVE else highest

    async def _save(self, home: Home, batch: list[Note], reach: Level, *, is_last: bool) -> list[Note]:
        def save(tx: HomeTransaction) -> list[Note]:
            parts = _batches(batch, BATCH_CHARACTERS)
            return [note for part in parts for note in note_changes.save(tx, part, reach, analysed)]

        await home.state.scan_ahead(note.text for note in batch)
        analysed = await self._analysed(home, batch)
        # Only a segment can replace another text.
        return await home.state.write(save, scrub=is_last and batch[0].kind == "segment")

    async def _analysed(self, home: Home, notes: list[Note]) -> Analysed:
        """Works out the terms of a large batch in the worker."""
        if sum(len(note.text) for note in notes) <= MAX_TEXT:
            return NOT_ANALYSED
        wordings = await asyncio.to_thread(lambda: [note.document.wording for note in paced(notes)])
        jobs = TextJobs(home.state.scope.scanner, self._worker, home.caller.principal_id, background=True)
        terms = await jobs.run(analyse_all, wordings, heavy=True)
        return dict(zip(wordings, terms, strict=True))


def _check(note: Note) -> None:
    field, limit = ("name", MAX_NAME) if note.kind == "entity" else ("text", MAX_TEXT)
    if note.kind == "memory" and len(note.text) > limit:  # The only kind that a chat saves
        raise Invalid(
            Phrase("The text of one memory can be at most {limit:,} characters long.", limit=limit), param=field
        )
    if len(note.text) > limit:
        raise Invalid(f"The {field} of one {note.kind} can be at most {limit:,} characters long.", param=field)
    if note.kind != "segment" and not (spelled(note.text) if note.kind == "entity" else note.text).strip():
        raise Invalid(f"The {field} of that {note.kind} has no words.", param=field)


def _check_pin(tx: HomeTransaction, note: Note, *, is_new: bool) -> None:
    if note.kind != "memory" or len(note.text) > LONGEST_PINNED:
        raise Invalid(
            Phrase("Only a memory of at most {most} characters can be pinned.", most=LONGEST_PINNED), param="pinned"
        )
    if is_new and tx.rows("SELECT count(*) FROM notes WHERE standing")[0][0] >= MOST_PINNED:
        raise Invalid(
            Phrase("At most {most} memories can be pinned. Unpin one first.", most=MOST_PINNED), param="pinned"
        )


def _batches(notes: Sequence[Note], limit: int) -> list[list[Note]]:
    batches: list[list[Note]] = []
    size = limit
    for note in paced(notes):
        if size >= limit:
            batches.append([])
            size = 0
        batches[-1].append(note)
        size += len(note.text) + CHARACTERS_A_NOTE
    return batches
