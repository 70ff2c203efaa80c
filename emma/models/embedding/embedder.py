"""Gives texts their vectors and questions their meaning. When it cannot, it gives None, and words serve."""

import asyncio
import logging
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cachetools import TTLCache

from emma.base.background import outlasting
from emma.base.errors import EmmaError, ModelError, SetupError
from emma.base.ids import digest
from emma.base.levels import Level
from emma.base.settings import SettingsGroup
from emma.base.worker import Worker
from emma.models.cache import EmbeddedModel
from emma.models.embedding.backends import Backend, LocalBackend, ServerBackend, embedded_model
from emma.models.registry import Models
from emma.text.scanner import Scanner
from emma.text.search.question import Question, is_small_talk

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning, VectorSpace

log = logging.getLogger(__name__)

Key = TypeVar("Key")

# The first tokens say what a text is about, and each one costs a tenth of a millisecond.
TEXT_TOKENS, TEXT_CHARACTERS = 256, 1500
QUESTION_TOKENS, QUESTION_CHARACTERS = 64, 240
FOLLOW_UP_BYTES = 100  # A longer message stands on its own.
LATEST_KEPT, LATEST_KEPT_FOR = 256, 600  # Askers, and seconds
QUESTION_PATIENCE, SAVE_PATIENCE = 3, 2  # Seconds
QUIET_FOR, GIVES_WAY_FOR = 0.2, 3  # Seconds. Background work waits for a pause in the questions, but not for ever.
PAUSE_AFTER_FAULT = 30
RETRY_FETCH_AFTER = 900


class EmbeddingSettings(SettingsGroup):
    embedding: str = "local"
    embedding_folder: Path | None = None

    @property
    def embedded_model(self) -> EmbeddedModel | None:
        return embedded_model(self.embedding_folder) if self.embedding == "local" else None


class Embedder:
    def __init__(self, backend: Backend | None) -> None:
        self.name = backend.name if backend else ""
        self.clearance = backend.clearance if backend else Level.OPEN
        self.batch_characters = backend.batch_characters if backend else 0
        self.is_on = backend is not None
        self.problem: str | None = None
        self.tried = asyncio.Event()  # Set once the model is ready, or has failed
        self._backend = backend
        self._space: VectorSpace | None = None
        self._calibrating: asyncio.Task[VectorSpace] | None = None
        self._resting_until = self._last_asked = 0.0
        # Each asker's latest question, as a digest and a vector, since their next one is read together with it.
        self._latest: TTLCache[tuple[str, Level], tuple[str, bytes]] = TTLCache(LATEST_KEPT, LATEST_KEPT_FOR)

    async def keep_preparing(self) -> None:
        """Fetches and loads the model, and tries again until that works."""
        while self._backend and not self._space:
            try:
                if not self._backend.is_prepared:
                    self.problem = "The model is being fetched."
                    await self._backend.prepare()
                await self._calibrated(self._backend)
            except EmmaError as error:
                self._failed(error)
                retry_at = time.monotonic() + RETRY_FETCH_AFTER
                await asyncio.sleep(PAUSE_AFTER_FAULT)
                # `emma models fetch` may bring it meanwhile.
                while not self._backend.is_prepared and time.monotonic() < retry_at:  # noqa: ASYNC110
                    await asyncio.sleep(PAUSE_AFTER_FAULT)

    async def vectors_of(self, texts: Mapping[Key, str], owner: str, *, background: bool) -> dict[Key, bytes]:
        """Returns texts' vectors, as they are stored. After a fault, or when someone is kept waiting, some are left."""
        vectors, began = dict[Key, bytes](), time.monotonic()
        for batch in _batches(texts, self.batch_characters):
            if background:
                await self._give_way()
            if not (found := await self._encode(list(batch.values()), TEXT_TOKENS, owner, background)):
                break
            vectors.update(zip(batch, found[0].stored(found[1]), strict=True))
            if not background and time.monotonic() - began > SAVE_PATIENCE:
                break
        return vectors

    async def question(self, words: str, owner: str, label: Level) -> Question:
        """Returns what a search for these words looks for."""
        return Question(words, await self.meaning_of(words, owner, label))

    async def question_in(self, said: str, before: str, owner: str, label: Level) -> Question:
        """Returns what a message in a conversation asks. `before` is the asker's previous message."""
        meaning = None if is_small_talk(said) else await self.meaning_of(said, owner, label, before)
        return Question.in_conversation(said, before, meaning)

    async def meaning_of(self, question: str, owner: str, label: Level, before: str = "") -> "Meaning | None":
        """Returns what a question is about. `before` is the asker's previous message, which a follow-up leans on.

        `label` is that of what the question may have been made from. Above the model's clearance, words serve.
        """
        if not (self.is_on and question.strip()) or label > self.clearance:
            return None
        self._last_asked = time.monotonic()
        texts, known = [question], list[bytes]()
        if before.strip() and len(question.encode()) <= FOLLOW_UP_BYTES:
            latest = self._latest.get((owner, label))
            if latest and latest[0] == digest(before):
                known.append(latest[1])
            else:
                texts.append(before)
        try:
            async with asyncio.timeout(QUESTION_PATIENCE):
                found = await self._encode(list(map(_shortened, texts)), QUESTION_TOKENS, owner, False)
        except TimeoutError:
            return None
        if not found:
            return None
        space, vectors = found
        self._latest[owner, label] = digest(question), vectors[0]
        return space.meaning(*vectors, *known)

    async def close(self) -> None:
        if self._calibrating:
            self._calibrating.cancel()
        if self._backend:
            await self._backend.close()

    async def _give_way(self) -> None:
        latest = time.monotonic() + GIVES_WAY_FOR
        while (wait := min(self._last_asked + QUIET_FOR, latest) - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)

    async def _encode(
        self, texts: Sequence[str], most_tokens: int, owner: str, background: bool
    ) -> "tuple[VectorSpace, list[bytes]] | None":
        backend = self._backend
        if not backend or time.monotonic() < self._resting_until or not (self._space or backend.is_prepared):
            return None
        try:
            space = self._space or await self._calibrated(backend)
            vectors = await backend.encode(texts, most_tokens, owner, background)
            if not all(map(space.fits, vectors)):
                raise ModelError("The embedding model's vectors have changed their size. Restart Emma.")
        except EmmaError as error:
            self._failed(error)
            return None
        self.problem = None
        return space, vectors

    async def _calibrated(self, backend: Backend) -> "VectorSpace":
        if self._calibrating is None or (self._calibrating.done() and not self._space):
            self._calibrating = asyncio.create_task(self._calibrate(backend))
        return await outlasting(self._calibrating)

    async def _calibrate(self, backend: Backend) -> "VectorSpace":
        from emma.text.search.meaning import VectorSpace  # NumPy takes 20 MB, which words alone can spare.

        examples = tomllib.loads(Path(__file__).with_name("examples.toml").read_text())
        vectors = {kind: await backend.encode(texts, QUESTION_TOKENS, "", False) for kind, texts in examples.items()}
        self._space, self.problem, self._resting_until = VectorSpace(self.name, vectors), None, 0
        self.tried.set()
        return self._space

    def _failed(self, error: EmmaError) -> None:
        log.warning("Search is by words alone for now. %s", error.message)
        self.problem, self._resting_until = error.message, time.monotonic() + PAUSE_AFTER_FAULT
        self.tried.set()


def open_embedder(settings: EmbeddingSettings, models: Models, scanner: Scanner, worker: Worker) -> Embedder:
    """A name that no added model has is taken for a model on the default one's server."""
    if settings.embedding == "off":
        return Embedder(None)
    if embedded := settings.embedded_model:
        return Embedder(LocalBackend(embedded, worker))
    added = models.reserve(settings.embedding)
    if not (model := added or models.default):
        raise SetupError("EMMA_EMBEDDING is `local`, `off`, or a model's name. Unset it until that model is added.")
    server = model.client.settings
    name, key = (added and server.name) or settings.embedding, server.key.get_secret_value() if server.key else None
    return Embedder(ServerBackend(str(server.url), name, key, model.clearance, scanner))


def _shortened(question: str) -> str:
    """Leaves out the middle of a long message. What is asked comes before or after a paste."""
    half = QUESTION_CHARACTERS // 2
    return f"{question[:half]} {question[-half:]}" if len(question) > QUESTION_CHARACTERS else question


def _batches(texts: Mapping[Key, str], characters: int) -> Iterator[dict[Key, str]]:
    batch: dict[Key, str] = {}
    for key, text in texts.items():
        batch[key] = text[:TEXT_CHARACTERS]
        if sum(map(len, batch.values())) >= characters:
            yield batch
            batch = {}
    if batch:
        yield batch
