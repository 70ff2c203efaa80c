"""What was heard in a recording. The fields are named as in OpenAI's API, so that a server's answer fits them."""

from msgspec import Struct


class SpeechHints(Struct, frozen=True, omit_defaults=True):
    language: str = ""  # An ISO 639-1 code. Without one it is detected.
    prompt: str = ""  # Text in the style and spelling to expect


class SpokenPhrase(Struct, frozen=True):
    start: float
    end: float
    text: str


class Speech(Struct, frozen=True):
    text: str
    language: str | None = None
    duration: float | None = None
    segments: list[SpokenPhrase] | None = None
