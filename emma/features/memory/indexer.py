"""Gives stored texts their vectors: at once for what a person has just saved, and in the background for the rest."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from sqlmodel import Field

from emma.base.db import Database, Transaction
from emma.base.db.system import SystemTable
from emma.base.errors import StorageError
from emma.homes import vectors
from emma.homes.homes import Homes
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Operator
from emma.identity.tables import Principal
from emma.models.embedding.embedder import PAUSE_AFTER_FAULT, Embedder

log = logging.getLogger(__name__)

BATCH = 64  # Texts to a commit
SHARED = "shared knowledge"  # It takes its turn among the homes.


class IndexedWith(SystemTable, table=True):
    """The model that every home has been indexed with. Under another, each is visited once."""

    __tablename__ = "indexed_with"

    model: str = Field(primary_key=True)


class Indexer:
    def __init__(
        self,
        embedder: Embedder,
        system: Database,
        homes: Homes,
        operator: Operator,
        index_shared: Callable[[], Awaitable[bool]],
    ) -> None:
        self._embedder = embedder
        self._system = system
        self._homes = homes
        self._operator = operator
        self._index_shared = index_shared
        self._waiting: dict[str, None] = {}  # In turn, a batch each
        self._noticed = asyncio.Event()

    @property
    def behind(self) -> int:
        """How many homes, counting shared knowledge as one, may still have texts with no vector."""
        return len(self._waiting)

    def notice(self, owner: str = SHARED) -> None:
        """Has a home, or shared knowledge, indexed in the background."""
        if self._embedder.is_on:
            self._waiting.setdefault(owner)
            self._noticed.set()

    async def catch_up(self, principal_id: str) -> None:
        """Indexes a home's newest texts now, so that they are found at once, and leaves any more to the background."""
        if self._embedder.is_on and await self._index_batch(principal_id, background=False):
            self.notice(principal_id)

    async def run(self) -> None:
        if not self._embedder.is_on:
            return
        await self._embedder.keep_preparing()
        is_recorded = await self._notice_homes_of_another_model()
        self.notice()
        while await self._noticed.wait():
            self._noticed.clear()
            while self._waiting:
                await self._serve_next()
            if not is_recorded:
                is_recorded = await self._system.write(self._record_model)

    async def _notice_homes_of_another_model(self) -> bool:
        """Returns whether every home is known to have this model's vectors."""
        if await self._system.read(lambda tx: tx.get(IndexedWith, model=self._embedder.name)):
            return True
        await self._system.write(lambda tx: tx.delete(IndexedWith))
        for person in await self._system.read(lambda tx: tx.find(Principal)):
            self.notice(person.id)
        return False

    def _record_model(self, tx: Transaction) -> bool:
        return tx.insert_new(IndexedWith, model=self._embedder.name)

    async def _serve_next(self) -> None:
        owner = next(iter(self._waiting))
        try:
            has_more = await (self._index_shared() if owner == SHARED else self._index_batch(owner, background=True))
        except StorageError as error:  # One damaged home holds up no other. Its owner's next turn brings it back here.
            log.warning("Indexing passed over %s: %s", owner, error)
            has_more = False
        del self._waiting[owner]
        if has_more:
            self._waiting[owner] = None
            if self._embedder.problem:
                await asyncio.sleep(PAUSE_AFTER_FAULT)

    async def _index_batch(self, principal_id: str, *, background: bool) -> bool:
        """Returns whether more is waiting."""
        embedder, store = self._embedder, self._homes.whole(self._operator, principal_id).state

        def next_batch(tx: HomeTransaction) -> vectors.Batch | None:
            return vectors.next_batch(tx, embedder.name, embedder.clearance, BATCH)

        if (batch := await store.write(next_batch)) is None:
            return False
        if not (found := await embedder.vectors_of(batch.texts, principal_id, background=background)):
            return True

        def fill(tx: HomeTransaction) -> bool:
            vectors.fill(tx, batch, found)
            return next_batch(tx) is not None

        return await store.write(fill)
