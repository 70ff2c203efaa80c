"""The two places where a text can become a vector: a worker process, or a model server."""

import asyncio
import logging
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import httpx
import msgspec

from emma.base.background import outlasting
from emma.base.errors import ModelError
from emma.base.levels import Level
from emma.base.worker import Worker
from emma.models.cache import FETCH_LIMITS, EmbeddedModel
from emma.models.embedding import jobs
from emma.models.http import http_client
from emma.text.scanner import IDENTIFIERS, SECRETS, Scanner

log = logging.getLogger(__name__)

PROGRESS_INTERVAL = 10
SERVER_TIMEOUT = 60


class Backend(Protocol):
    name: str  # Vectors can be compared only under the same name.
    clearance: Level  # The highest label that it may be sent
    batch_characters: int  # How much to send at once in the background

    @property
    def is_prepared(self) -> bool: ...

    async def prepare(self) -> None: ...

    async def encode(self, texts: Sequence[str], most_tokens: int, owner: str, background: bool) -> list[bytes]:
        """Returns each text's vector, as 32-bit floats."""

    async def close(self) -> None: ...


REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION, MEGABYTES = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 476
FILES = ("config.json", "1_Pooling/config.json", "sentencepiece.bpe.model", "model.safetensors")


def embedded_model(own_copy: Path | None) -> EmbeddedModel:
    return EmbeddedModel(REPOSITORY, REVISION, FILES, MEGABYTES, jobs.convert, own_copy)


class LocalBackend:
    """Runs the embedded model in one process of its own, which stays, since loading it takes most of a second."""

    clearance = Level.SENSITIVE
    batch_characters = 400  # A turn may have to wait for one batch: about 20 ms.

    def __init__(self, model: EmbeddedModel, worker: Worker) -> None:
        self.name = model.name
        self._model = model
        self._folder = model.folder
        self._fetching = worker
        self._encoding = Worker(1, is_resident=True)

    @property
    def is_prepared(self) -> bool:
        return self._folder.exists()

    async def prepare(self) -> None:
        job = asyncio.create_task(self._fetching.run(self._model.fetch, owner=self.name, limits=FETCH_LIMITS))
        try:
            while not job.done():
                log.info("Fetching the embedding model: %d%%", self._model.percent_fetched())
                await asyncio.wait([job], timeout=PROGRESS_INTERVAL)
            job.result()
        finally:
            job.cancel()

    async def encode(self, texts: Sequence[str], most_tokens: int, owner: str, background: bool) -> list[bytes]:
        folder = str(self._folder)  # A path costs far more to pickle.
        job = self._encoding.run(jobs.encode, folder, texts, most_tokens, owner=owner, background=background)
        return await outlasting(job)  # Cancelling it would end the process.

    async def close(self) -> None:
        await self._encoding.close()


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


class ServerBackend:
    """Asks a server's `/v1/embeddings`. Secrets are masked first, as for any model."""

    batch_characters = 8000
    is_prepared = True

    def __init__(self, url: str, model: str, key: str | None, clearance: Level, scanner: Scanner) -> None:
        self.name = f"{model} at {url}"
        self.clearance = clearance
        self._url, self._model, self._scanner = f"{url}/embeddings", model, scanner
        self._http = http_client(SERVER_TIMEOUT, {"Authorization": f"Bearer {key}"} if key else None)

    async def prepare(self) -> None:
        pass

    async def encode(self, texts: Sequence[str], most_tokens: int, owner: str, background: bool) -> list[bytes]:
        # A question has no label, so what would make it sensitive is taken out.
        kinds = SECRETS if self.clearance >= Level.SENSITIVE else SECRETS | IDENTIFIERS
        masked = [self._scanner.redact(text, kinds) for text in texts]
        try:
            response = await self._http.post(self._url, json={"model": self._model, "input": masked})
            found = msgspec.json.decode(response.raise_for_status().content, type=_Embeddings).data
        except httpx.HTTPStatusError as error:
            raise ModelError(f"The embedding server answered {error.response.status_code}.") from None
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            raise ModelError(f"The embedding server gave no vectors ({type(error).__name__}).") from None
        if len(found) != len(texts):
            raise ModelError("The embedding server gave the wrong number of vectors.")
        return [array("f", item.embedding).tobytes() for item in sorted(found, key=lambda item: item.index)]

    async def close(self) -> None:
        await self._http.aclose()
