"""Reads and writes spaces' files, and keeps their copies in memory true. It checks nobody's membership."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec
from cachetools import LRUCache, TTLCache

from emma.base.db import Transaction
from emma.base.db.database import Work
from emma.base.errors import Conflict, StorageError
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.responsiveness import paced, staying_responsive
from emma.features.spaces.contents import Contents, Edit, Entry, NewEntry, decode_entry, source_name
from emma.features.spaces.tables import SPACE, SpaceSetting, StoredEntry, Withdrawal
from emma.homes.space_files import SpaceFiles
from emma.models.embedding.embedder import PAUSE_AFTER_FAULT, Embedder

log = logging.getLogger(__name__)

T = TypeVar("T")

LARGEST_SPACE, ALL_IN_MEMORY = 32_000_000, 128_000_000  # As `size_of` counts
MANY = 50  # After a change to more entries, the copy is read afresh, off the event loop.
MOST_DROPPED = 200  # Whose postings linger in the copy
EMBEDDED_AT_ONCE = 64
LONGEST_TURN = 3600

LOAD = "SELECT body, terms, iif(model = :model, vector, NULL) FROM entries ORDER BY rowid"

Plan = Callable[[Contents], Edit]
Guard = Callable[[], Awaitable[None]]


class SpaceStore:
    def __init__(self, files: SpaceFiles, embedder: Embedder) -> None:
        self.files = files
        self.embedder = embedder
        self._copies = LRUCache[str, Contents](ALL_IN_MEMORY, lambda contents: contents.size + 1)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._unindexed: dict[str, Level] = {}  # With each one's label
        self._noticed = asyncio.Event()
        self._withdrawn: TTLCache[str, None] = TTLCache(float("inf"), LONGEST_TURN)

    async def contents(self, space_id: str) -> Contents:
        if (contents := self._copies.get(space_id)) is not None:
            return contents
        async with self._lock(space_id):
            return await self._loaded(space_id)

    async def change(self, space_id: str, plan: Plan, guard: Guard | None = None) -> Edit:
        """Makes the edit that `plan` returns. Changes take turns, so each one's plan sees all that came before it."""
        async with self._changing(space_id, guard) as contents:
            edit = plan(contents)
            if edit.added and contents.size_after(edit) > LARGEST_SPACE:
                raise Conflict(Phrase("That space is full. Remove something from it first."))
            if edit.added or edit.changed or edit.dropped:
                await self.write(space_id, lambda tx: self._save(tx, edit), scrub=bool(edit.dropped))
            for new in edit.added:  # A document that is added again has the ids that it had.
                self._withdrawn.pop(source_name(space_id, new.entry.id), None)
            if edit.withdraws:
                self._withdrawn.update(dict.fromkeys(source_name(space_id, entry.id) for entry in edit.dropped))
            if len(edit.added) + len(edit.dropped) > MANY or len(contents.dropped) > MOST_DROPPED:
                self._copies.pop(space_id, None)
            else:
                contents.apply(edit)
                self._copies[space_id] = contents
            return edit

    def was_withdrawn(self, name: str) -> bool:
        """Returns whether a source has been removed so lately that a turn under way may have read it."""
        return name in self._withdrawn

    async def change_settings(self, space_id: str, work: Work[object], guard: Guard | None = None) -> None:
        def change(tx: Transaction) -> dict[str, str]:
            work(tx)
            return _settings(tx)

        async with self._changing(space_id, guard) as contents:
            contents.settings = await self.write(space_id, change, scrub=True)

    async def read(self, space_id: str, work: Work[T]) -> T:
        async with self.files.lend(space_id, SPACE) as database:
            return await database.read(work)

    async def write(self, space_id: str, work: Work[T], *, scrub: bool = False) -> T:
        async with self.files.lend(space_id, SPACE) as database:
            return await database.write(work, scrub=scrub)

    async def remove(self, space_id: str) -> None:
        async with self._lock(space_id):
            self._copies.pop(space_id, None)
            await self.files.remove(space_id)

    def notice(self, space_id: str, label: Level) -> None:
        """Has a space's entries given their vectors in the background."""
        if self.embedder.is_on and label <= self.embedder.clearance:
            self._unindexed[space_id] = label
            self._noticed.set()

    async def keep_indexing(self) -> None:
        while await self._noticed.wait():
            self._noticed.clear()
            await self.embedder.tried.wait()
            while self._unindexed:
                space_id = next(iter(self._unindexed))
                label = self._unindexed.pop(space_id)
                try:
                    if await self.index_batch(space_id, background=True):
                        self.notice(space_id, label)
                        await asyncio.sleep(PAUSE_AFTER_FAULT if self.embedder.problem else 0)
                except StorageError as error:
                    log.warning("Indexing passed over space %s: %s", space_id, error)

    async def index_batch(self, space_id: str, *, background: bool) -> bool:
        """Gives the newest entries their vectors, and returns whether more are waiting."""
        unindexed = (await self.contents(space_id)).without_vectors()
        waiting = [entry for entry in unindexed if entry.label <= self.embedder.clearance]
        texts = {entry.id: entry.embedded for entry in waiting[::-1][:EMBEDDED_AT_ONCE]}
        if found := await self.embedder.vectors_of(texts, space_id, background=background):
            async with self._changing(space_id) as contents:
                now = {id: entry.embedded for id in found if (entry := contents.entries.get(id))}
                standing = {id: vector for id, vector in found.items() if now.get(id) == texts[id]}
                await self.write(space_id, lambda tx: self._fill(tx, standing))
                for entry_id, vector in standing.items():
                    contents.put_vector(entry_id, vector)
        return len(waiting) > len(found)

    @asynccontextmanager
    async def _changing(self, space_id: str, guard: Guard | None = None) -> AsyncIterator[Contents]:
        async with self._lock(space_id):
            if guard:
                await guard()
            try:
                yield await self._loaded(space_id)
            except (asyncio.CancelledError, StorageError):  # The commit may have been made all the same.
                self._copies.pop(space_id, None)
                raise

    async def _loaded(self, space_id: str) -> Contents:
        def load(tx: Transaction) -> Contents:
            contents = Contents(space_id)
            contents.settings = _settings(tx)
            for body, terms, vector in paced(tx.rows(LOAD, model=self.embedder.name)):
                contents.add(NewEntry(decode_entry(body), terms, vector))
            return contents

        if (contents := self._copies.get(space_id)) is None:
            with staying_responsive():
                contents = self._copies[space_id] = await self.read(space_id, load)
        return contents

    def _lock(self, space_id: str) -> asyncio.Lock:
        return self._locks.setdefault(space_id, asyncio.Lock())

    def _save(self, tx: Transaction, edit: Edit) -> None:
        for entry in edit.dropped:
            tx.delete(StoredEntry, id=entry.id)
            if edit.withdraws:
                tx.put(Withdrawal, id=entry.id, text=entry.text)
        for entry in edit.changed:
            tx.update(StoredEntry, {"id": entry.id}, body=_encoded(entry))
        for new in edit.added:
            tx.insert(StoredEntry, id=new.entry.id, body=_encoded(new.entry), terms=new.terms, whole=new.whole)

    def _fill(self, tx: Transaction, vectors: Mapping[str, bytes]) -> None:
        for entry_id, vector in vectors.items():
            tx.update(StoredEntry, {"id": entry_id}, vector=vector, model=self.embedder.name)


def _settings(tx: Transaction) -> dict[str, str]:
    return {row.name: row.value for row in tx.find(SpaceSetting)}


def _encoded(entry: Entry) -> str:
    return msgspec.json.encode(entry).decode()
