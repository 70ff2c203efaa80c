"""Speech made by espeak-ng, in the formats that phones send."""

import io
import shutil
import subprocess
from functools import cache

import av
import pytest

from emma.models.transcription.embedded import whisper_model

# The container, the codec and the sample rate
FORMATS = {
    "ogg": ("ogg", "libopus", 48000),  # Telegram
    "m4a": ("ipod", "aac", 16000),  # LINE, and an iPhone's voice memos
    "mp3": ("mp3", "libmp3lame", 44100),
    "webm": ("webm", "libopus", 48000),  # A browser's microphone
    "wav": ("wav", "pcm_s16le", 22050),
}
PATIENCE = 200  # Seconds. The worker gives way to everything else on a busy machine.
SMALLEST = {"EMMA_TRANSCRIPTION": "local", "EMMA_TRANSCRIPTION_SIZE": "tiny"}


def with_real_whisper():
    """The settings for the smallest Whisper, fetched."""
    whisper_model("tiny", None).fetch()
    return SMALLEST


@cache
def spoken(words, kind, voice="en-us"):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    command = ["espeak-ng", "-v", voice, "-s", "145", "--stdout", words]
    return encoded(subprocess.run(command, capture_output=True, check=True).stdout, kind)


def encoded(wav, kind):
    container, codec, rate = FORMATS[kind]
    with av.open(io.BytesIO(wav)) as source, av.open(file := io.BytesIO(), "w", container) as target:
        stream = target.add_stream(codec, rate, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return file.getvalue()
