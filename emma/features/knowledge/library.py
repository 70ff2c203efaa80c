"""What a turn asks of shared knowledge."""

import logging
import math
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.errors import StorageError
from emma.base.levels import Level
from emma.base.worker import Worker
from emma.features.knowledge import whole
from emma.features.knowledge.ranking import NEAREST, relevant
from emma.features.knowledge.tables import INDEX, KNOWLEDGE, VECTORS, Document, Status, StoredPassage
from emma.models.embedding.embedder import Embedder
from emma.models.registry import Models
from emma.text.scanner import SanitizedText, Scanner
from emma.text.search.question import Question

log = logging.getLogger(__name__)

T = TypeVar("T")

MOST_BY_WORDS, PASSAGE_BYTES = 3, 3200
FLOOR_WHEN_ASKED = 0.1  # Unrelated texts score up to about this.
INDEXED_AT_ONCE = 64

PASSAGES = """
    SELECT json_group_array(json_array(wanted.key, source, text))
    FROM json_each(?) AS wanted CROSS JOIN passages ON passages.id = wanted.value
"""


class SpaceText(str):
    """Text as a space's members wrote it. Only `emma.features.spaces` makes one, for a reader who is in that space."""


@dataclass(frozen=True, slots=True)
class Passage:
    source: SanitizedText | SpaceText
    text: SanitizedText | SpaceText
    relevance: float = field(default=math.inf, compare=False)  # Where a search by meaning has told

    @property
    def tag(self) -> str:
        """What it is wrapped in."""
        return "shared_space" if isinstance(self.text, SpaceText) else "shared_knowledge"

    @property
    def size(self) -> int:
        """About how many bytes of a prompt it takes."""
        return len(f'<{self.tag} source="{self.source}">{self.text}</{self.tag}>'.encode())


class Knowledge:
    """The shared knowledge file.

    Changes go through `database`. Searches run on the event loop, over a second connection that cannot write.

    A search is cheaper than a visit to the database's thread, and never queues there behind a large document.
    """

    def __init__(self, data_folder: Path, scanner: Scanner, models: Models, worker: Worker, embedder: Embedder) -> None:
        self.embedder = embedder
        self.on_unindexed: Callable[[], None] = lambda: None  # Has the rest indexed in the background
        self.worker = worker
        self.database = Database.ensure(data_folder / "shared" / "knowledge.db", KNOWLEDGE)
        self.scanner = scanner
        self.models = models
        self._reader: sqlite3.Connection | None = None
        self._is_empty = False  # Set on the database's thread alone, so it follows the order of the changes

    async def search(self, question: Question, best_note: float = 0) -> Sequence[Passage]:
        """Returns the matching passages, best first. `best_note` is how relevant the person's own best note is.

        A damaged file is logged and gives nothing, since it would otherwise stop everyone's turns.
        """
        if self._is_empty or not question.words:
            return ()
        try:
            return self._search(self._reader or await self._open_reader(), question, best_note)
        except (StorageError, sqlite3.DatabaseError) as error:
            log.error("Shared knowledge cannot be searched: %s", error)
            self._close_reader()
            return ()

    async def documents_called(self, topic: frozenset[int], room: int) -> list[Passage]:
        """Returns, in order and within so many bytes, the passages of the documents whose names hold a topic."""

        def read(tx: Transaction) -> list[Passage]:
            published = tx.find(Document, status=Status.PUBLISHED)
            named = [each for each in published if whole.is_called(each.source, topic)][: whole.MOST_DOCUMENTS]
            found, stored = [], SanitizedText.from_knowledge_store
            for document in named:
                texts = [row.text for row in tx.select(StoredPassage, "document_id = :id ORDER BY id", id=document.id)]
                chosen = whole.sample(texts, room // len(named))
                found += [Passage(stored(document.source), stored(text)) for text in chosen.values()]
            return found

        return await self.database.read(read) if await self.has_passages() else []

    async def has_passages(self) -> bool:
        """Returns whether a search could find anything."""
        try:
            reader = None if self._is_empty else self._reader or await self._open_reader()
            return bool(reader and reader.execute("SELECT 1 FROM passages LIMIT 1").fetchall())
        except (StorageError, sqlite3.DatabaseError):
            return False

    async def change(self, work: Work[T], *, embed: bool = True) -> T:
        """Makes a change to documents, and is the only way to.

        What it deletes is gone from the file when it returns. Without `embed`, all vectors are made later.
        """

        def change(tx: Transaction) -> T:
            self._is_empty = False
            return work(tx)

        result = await self.database.write(change, scrub=True)
        if self.embedder.is_on and (not embed or await self.index_batch(background=False)):
            self.on_unindexed()
        return result

    async def index_batch(self, *, background: bool = True) -> bool:
        """Gives some passages their vectors, and returns whether more are waiting."""

        def waiting(tx: Transaction) -> dict[int, str]:
            if VECTORS.model(tx) != self.embedder.name:
                VECTORS.change_model(tx, self.embedder.name)
            return _texts(tx, VECTORS.waiting(tx, 0, INDEXED_AT_ONCE))

        def fill(tx: Transaction) -> bool:
            now = _texts(tx, found)  # A passage's id is used again once it has been removed.
            VECTORS.fill(tx, {id: vector for id, vector in found.items() if now.get(id) == texts[id]})
            return VECTORS.is_behind(tx, 0)

        texts = await self.database.write(waiting)
        found = await self.embedder.vectors_of(texts, "", background=background)
        return await self.database.write(fill) if found else bool(texts)

    async def close(self) -> None:
        self._close_reader()
        await self.database.close()

    def _search(self, reader: sqlite3.Connection, question: Question, best_note: float) -> list[Passage]:
        with reader:
            reader.execute("BEGIN")  # The index and the passages, as they were at one moment
            ids = list(relevance := _ranked(Transaction(reader), question, best_note))
            found = msgspec.json.decode(reader.execute(PASSAGES, (str(ids),)).fetchone()[0]) if ids else ()
        stored = SanitizedText.from_knowledge_store
        passages, room = [], PASSAGE_BYTES
        for at, source, text in sorted(found):
            if room > 0 or not question.meaning:
                passages.append(Passage(stored(source), stored(text), relevance[ids[at]]))
                room -= passages[-1].size
        return passages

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


def _ranked(tx: Transaction, question: Question, best_note: float) -> dict[int, float]:
    """Returns the ids of the relevant passages with their relevance, best first."""
    meaning = question.meaning if question.meaning and VECTORS.model(tx) == question.meaning.model else None

    def vectors(ids: Iterable[int]) -> dict[int, bytes]:
        assert meaning
        return VECTORS.vectors(tx, {*VECTORS.nearest(tx, meaning, [0], NEAREST), *ids}, [0])

    return relevant(INDEX.scores(tx, question.words, Level.OPEN), meaning, vectors, best_note, MOST_BY_WORDS)


async def question_asked(embedder: Embedder, words: str, owner: str, label: Level) -> Question:
    """Returns a search that was asked for. A mere message that looks like general knowledge is given less."""
    meaning = await embedder.meaning_of(words, owner, label)
    return Question(words, meaning and replace(meaning, floor=FLOOR_WHEN_ASKED))


def _texts(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    rows = tx.select(StoredPassage, "id IN (SELECT value FROM json_each(:ids))", ids=str(list(ids)))
    return {row.id: row.text for row in rows}
