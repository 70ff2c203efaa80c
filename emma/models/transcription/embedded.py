"""The embedded Whisper, which is fetched on first use and runs in processes that end when idle."""

import asyncio
import logging
from pathlib import Path
from typing import Literal

from emma.base.errors import EmmaError, SetupError
from emma.base.phrases import Phrase
from emma.base.worker import Limits, Worker
from emma.models.cache import FETCH_LIMITS, EmbeddedModel
from emma.models.transcription.audio import Sound
from emma.models.transcription.speech import Speech, SpeechHints

log = logging.getLogger(__name__)

Size = Literal["tiny", "base", "small", "large-v3-turbo"]

# Each size's revision, and its download in megabytes
RELEASES: dict[Size, tuple[str, int]] = {
    "tiny": ("169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 154),
    "base": ("e37978b90ca9030d5170a5c07aadb050351a65bb", 293),
    "small": ("973afd24965f72e36ca33b3055d56a652f456b4d", 970),
    "large-v3-turbo": ("41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 1621),
}
FILES = ("config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json", "model.safetensors")
PROCESSES = 2  # So that one person's long recording does not hold up everybody's
MEGABYTES = 4000
SECONDS_TO_START, SECONDS_A_SECOND = 300, 5
FETCH_PATIENCE = 180


def whisper_model(size: Size, own_copy: Path | None) -> EmbeddedModel:
    revision, megabytes = RELEASES[size]
    return EmbeddedModel(f"openai/whisper-{size}", revision, FILES, megabytes, _convert, own_copy)


class EmbeddedWhisper:
    def __init__(self, model: EmbeddedModel) -> None:
        self._model = model
        self._worker = Worker(PROCESSES)
        self._fetching: asyncio.Task[EmmaError | None] | None = None

    async def transcribe(self, sound: Sound, hints: SpeechHints, owner: str) -> Speech:
        if not self._model.folder.exists():
            await self._wait_for_fetch()
        limits = Limits(round(SECONDS_TO_START + SECONDS_A_SECOND * sound.seconds), MEGABYTES)
        return await self._worker.run(_transcribe, self._model.folder, sound, hints, owner=owner, limits=limits)

    async def close(self) -> None:
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])
        await self._worker.close()

    async def _wait_for_fetch(self) -> None:
        """Waits a while for the download, which carries on if whoever started it has left."""
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch())
        fetching = self._fetching
        await asyncio.wait([fetching], timeout=FETCH_PATIENCE)
        if not fetching.done():
            percent = self._model.percent_fetched()
            raise SetupError(
                Phrase(
                    "My speech model is still being fetched ({percent}%). Send it again in a few minutes.",
                    percent=percent,
                )
            )
        if fetching.result():
            raise SetupError(Phrase("My speech model could not be fetched. The operator can run `emma models fetch`."))

    async def _fetch(self) -> EmmaError | None:
        log.info("Fetching the speech model, %s", self._model.name)
        try:
            await self._worker.run(self._model.fetch, owner="", limits=FETCH_LIMITS._replace(megabytes=MEGABYTES))
        except EmmaError as error:
            log.warning("The speech model could not be fetched. %s", error.message)
            return error
        return None


# These two run in a worker process, so that the daemon never loads their libraries.


def _convert(source: Path, target: Path) -> None:
    from emma.models.transcription.conversion import convert

    convert(source, target)


def _transcribe(folder: Path, sound: Sound, hints: SpeechHints) -> Speech:
    from emma.models.transcription.whisper import transcribe

    return transcribe(folder, sound, hints)
