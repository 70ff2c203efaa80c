"""Decodes a recording of any common format into plain samples."""

import io
import wave
from dataclasses import dataclass

from emma.base.errors import Invalid, TooLarge
from emma.base.phrases import Phrase

RATE = 16_000
BYTES_A_SECOND = 2 * RATE
MAX_MINUTES = 30
MAX_RECORDING_BYTES = 25 << 20
AUDIO_SUFFIXES = (".aac", ".aiff", ".amr", ".caf", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav", ".wma")
# FFmpeg also knows playlists, which would have it open the files and addresses that they name.
CONTAINERS = {
    "format_whitelist": "aac,aiff,amr,asf,caf,flac,matroska,mov,mp3,mpeg,ogg,wav",
    "protocol_whitelist": "none",
}


@dataclass(frozen=True)
class Sound:
    samples: bytes  # One channel of 16 bits, at `RATE`

    @property
    def seconds(self) -> float:
        return len(self.samples) / BYTES_A_SECOND

    def as_wav(self) -> bytes:
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, 2, RATE, 0, "NONE", ""))
            writer.writeframes(self.samples)
        return file.getvalue()


def is_audio(name: str, media_type: str = "") -> bool:
    return media_type.startswith("audio/") or name.lower().endswith(AUDIO_SUFFIXES)


def decode(recording: bytes) -> Sound:
    """Raises `Invalid` or `TooLarge`. Run it in the worker."""
    import av

    samples, resampler = bytearray(), av.AudioResampler("s16", "mono", RATE)

    def add(frame: av.AudioFrame | None) -> None:
        for resampled in resampler.resample(frame):
            samples.extend(resampled.to_ndarray().tobytes())

    try:
        with av.open(io.BytesIO(recording), "r", container_options=CONTAINERS) as container:
            for frame in container.decode(audio=0):
                add(frame)
                if len(samples) > MAX_MINUTES * 60 * BYTES_A_SECOND:
                    raise TooLarge(Phrase("It is longer than {most} minutes.", most=MAX_MINUTES))
        add(None)
    except (av.FFmpegError, IndexError, ValueError, OSError):
        raise Invalid(Phrase("It is damaged, or is not sound in a format that I know."), code="invalid_audio") from None
    return Sound(bytes(samples))
