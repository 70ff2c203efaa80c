"""What a turn asks of shared knowledge."""

import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.errors import StorageError
from emma.base.levels import Level
from emma.base.worker import Worker
from emma.features.knowledge.tables import INDEX, KNOWLEDGE
from emma.models.model import Model
from emma.text.scanner import SanitizedText, Scanner
from emma.text.search.terms import words_of
from emma.text.search.vocabulary import STOP_WORDS

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_PASSAGES = 3
NEAR_THE_BEST = 0.5  # A passage that scores less than this share of the best one is left out.
SMALL_TALK = STOP_WORDS | {
    "hi",
    "hello",
    "hey",
    "thanks",
    "thank",
    "please",
    "ok",
    "okay",
    "yes",
    "emma",
    "hei",
    "takk",
}
SMALL_TALK_LENGTH = 100

PASSAGES = """
    SELECT json_group_array(json_array(wanted.key, source, text))
    FROM json_each(?) AS wanted CROSS JOIN passages ON passages.id = wanted.value
"""


@dataclass(frozen=True, slots=True)
class Passage:
    source: SanitizedText
    text: SanitizedText


class Knowledge:
    """The shared knowledge file.

    Changes go through `database`. Searches run on the event loop, over a second connection that cannot write.

    A search is cheaper than a visit to the database's thread, and never queues there behind a large document.
    """

    def __init__(self, data_folder: Path, scanner: Scanner, model: Model | None, worker: Worker) -> None:
        self.worker = worker
        self.database = Database.ensure(data_folder / "shared" / "knowledge.db", KNOWLEDGE)
        self.scanner = scanner
        self.model = model
        self._reader: sqlite3.Connection | None = None
        self._is_empty = False  # Set on the database's thread alone, so it follows the order of the changes

    async def search(self, words: str) -> Sequence[Passage]:
        """Returns the matching passages, best first.

        A damaged file is logged and gives nothing, since it would otherwise stop everyone's turns.
        """
        if self._is_empty or (len(words) < SMALL_TALK_LENGTH and SMALL_TALK.issuperset(words_of(words))):
            return ()
        try:
            return self._search(self._reader or await self._open_reader(), words)
        except (StorageError, sqlite3.DatabaseError) as error:
            log.error("Shared knowledge cannot be searched: %s", error)
            self._close_reader()
            return ()

    async def change(self, work: Work[T]) -> T:
        """Makes a change to documents, and is the only way to.

        What it deletes is gone from the file when it returns.
        """

        def change(tx: Transaction) -> T:
            self._is_empty = False
            return work(tx)

        return await self.database.write(change, scrub=True)

    async def close(self) -> None:
        self._close_reader()
        await self.database.close()

    def _search(self, reader: sqlite3.Connection, words: str) -> list[Passage]:
        with reader:
            reader.execute("BEGIN")  # The index and the passages, as they were at one moment
            hits = INDEX.search(Transaction(reader), words, Level.OPEN, MAX_PASSAGES)
            ids = [hit.id for hit in hits if hit.score >= NEAR_THE_BEST * hits[0].score]
            found = msgspec.json.decode(reader.execute(PASSAGES, (str(ids),)).fetchone()[0]) if ids else ()
        stored = SanitizedText.from_knowledge_store
        return [Passage(stored(source), stored(text)) for _, source, text in sorted(found)]

    async def _open_reader(self) -> sqlite3.Connection:
        await self.database.read(self._look)  # Which also checks the file's stamp
        if self._reader is None:
            self._reader = sqlite3.connect(f"{self.database.path.as_uri()}?mode=ro", uri=True, isolation_level=None)
        return self._reader

    def _look(self, tx: Transaction) -> None:
        self._is_empty = tx.row("SELECT 1 FROM passages LIMIT 1") is None

    def _close_reader(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None
