"""Transcribes a recording with whatever `EMMA_TRANSCRIPTION` names."""

from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from emma.base.errors import Invalid, SetupError
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.settings import SettingsGroup
from emma.base.worker import Limits, Worker
from emma.models.cache import EmbeddedModel
from emma.models.registry import Models
from emma.models.transcription.audio import Sound, decode
from emma.models.transcription.embedded import EmbeddedWhisper, Size, whisper_model
from emma.models.transcription.server import FormatRefused, ask_server
from emma.models.transcription.speech import Speech, SpeechHints
from emma.text.sentences import LEVEL_NAMES

DECODING_LIMITS = Limits(seconds=120)
SENT_AS_THEY_ARE = (".flac", ".m4a", ".mp3", ".mp4", ".ogg", ".wav", ".webm")  # Those that OpenAI's API takes
NO_HINTS = SpeechHints()


class TranscriptionSettings(SettingsGroup):
    transcription: str = "local"
    transcription_size: Size = "small"
    transcription_folder: Path | None = None

    @property
    def embedded_model(self) -> EmbeddedModel | None:
        is_local = self.transcription == "local"
        return whisper_model(self.transcription_size, self.transcription_folder) if is_local else None


class Recording(NamedTuple):
    filename: str
    content: bytes
    owner: str
    label: Level  # What is said in it is not known yet, so this is the label that its surface gives.


class Transcriber:
    def __init__(self, settings: TranscriptionSettings, models: Models, worker: Worker) -> None:
        self._name = settings.transcription
        self._models = models
        self._worker = worker
        self._embedded = EmbeddedWhisper(model) if (model := settings.embedded_model) else None
        if self._name not in ("local", "off"):
            models.reserve(self._name)

    def require_on(self) -> None:
        if self._name == "off":
            raise Invalid(Phrase("Transcription is switched off here."), code="transcription_off")

    async def transcribe(
        self, recording: Recording, hints: SpeechHints = NO_HINTS, *, with_times: bool = False
    ) -> Speech:
        """Returns what is said, which may be nothing. An error's message can follow "I can't transcribe that."."""
        self.require_on()
        if self._embedded:
            return await self._embedded.transcribe(await self._decoded(recording), hints, recording.owner)
        return await self._by_server(recording, hints, with_times)

    async def close(self) -> None:
        if self._embedded:
            await self._embedded.close()

    async def _by_server(self, recording: Recording, hints: SpeechHints, with_times: bool) -> Speech:
        """As for embedding, a name that no added model has is taken for a model on the default one's server."""
        added = self._models.named(self._name)
        if not (model := added or self._models.default):
            raise SetupError(Phrase("EMMA_TRANSCRIPTION names a model that the operator has not added."))
        if model.clearance < recording.label:
            cause = Phrase(
                "What is said here is {label}, and the transcription server is not cleared for that.",
                label=LEVEL_NAMES[recording.label],
            )
            raise Invalid(cause, code="model_not_cleared")
        server = model.client.settings
        name = (added and server.name) or self._name
        if (suffix := PurePath(recording.filename).suffix.lower()) in SENT_AS_THEY_ARE:
            with suppress(FormatRefused):  # Some servers read nothing but WAV.
                return await ask_server(server, name, f"speech{suffix}", recording.content, hints, with_times)
        wav = (await self._decoded(recording)).as_wav()
        return await ask_server(server, name, "speech.wav", wav, hints, with_times)

    async def _decoded(self, recording: Recording) -> Sound:
        return await self._worker.run(decode, recording.content, owner=recording.owner, limits=DECODING_LIMITS)
