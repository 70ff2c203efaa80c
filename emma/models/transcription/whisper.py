"""Runs the embedded Whisper. It is imported in a worker process alone."""

import os
import threading
from functools import cache
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.transcribe import tqdm
from faster_whisper.vad import get_speech_timestamps

from emma.base.errors import Invalid
from emma.models.transcription.audio import Sound
from emma.models.transcription.speech import Speech, SpeechHints, SpokenPhrase

MAX_THREADS = 4
TEMPERATURES = [0.0, 0.4]  # Speech that it cannot follow is tried at each, and the usual six take minutes.
# Whisper writes Chinese in whichever script it is shown first.
OPENINGS = {"zh": "以下是繁體中文的句子。"}
WRITTEN_AS = {"nb": "no", "nn": "no"}

tqdm.set_lock(threading.RLock())  # Its own is a system semaphore, which a process that is ended would leave behind.


@cache
def _model(folder: Path) -> WhisperModel:
    return WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=min(MAX_THREADS, os.cpu_count() or 1))


def transcribe(folder: Path, sound: Sound, hints: SpeechHints) -> Speech:
    model, samples = _model(folder), np.frombuffer(sound.samples, np.int16).astype(np.float32) / 32768
    language = WRITTEN_AS.get(hints.language, hints.language)
    if language and language not in model.supported_languages:
        raise Invalid("Its language is not one that Whisper knows. Give a code such as `en`.", param="language")
    if not (len(samples) and get_speech_timestamps(samples)):  # Whisper makes words up for silence and noise.
        return Speech("", language, sound.seconds)
    if not language:
        detected, *_ = model.detect_language(samples, vad_filter=True)
        language = WRITTEN_AS.get(detected, detected)
    segments, _ = model.transcribe(
        samples,
        language,
        initial_prompt=hints.prompt or OPENINGS.get(language),
        temperature=TEMPERATURES,
        vad_filter=True,
        condition_on_previous_text=False,  # Or one mishearing can be repeated to the end.
    )
    phrases = [SpokenPhrase(segment.start, min(segment.end, sound.seconds), segment.text) for segment in segments]
    return Speech("".join(phrase.text for phrase in phrases).strip(), language, sound.seconds, phrases)
