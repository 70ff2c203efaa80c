"""Counts tokens without the model's tokenizer, and corrects the count by what the server reports."""

import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from emma.models.messages import TOKENS_PER_IMAGE, Message, texts_of

TOKENS_PER_MESSAGE = 6
# Tokens for each byte outside ASCII. Large vocabularies take 0.15 to 0.35 for Japanese, Chinese and Thai, and small
# English ones up to 1.
LEAST_WIDE_RATE, USUAL_WIDE_RATE, HIGHEST_WIDE_RATE = 0.2, 0.5, 1.0
CAUTIOUS_PLAIN_RATE, HIGHEST_PLAIN_RATE = 1.4, 3.0
LEAST_PLAIN_SHARE = 0.65  # Of its estimate, what ASCII takes in the largest vocabularies
TELLING_SAMPLE = 300  # Bytes
SAFETY = 1.1

WIDE = bytes(range(128, 256))
LOWER = string.ascii_lowercase.encode()
DIGITS = (string.digits + "\n").encode()


def measured(text: str) -> tuple[float, int]:
    """Returns the tokens that a text's ASCII takes, and how many other bytes it has. A digit is a token by itself."""
    whole = text.encode(errors="replace")
    plain = whole.translate(None, WIDE)
    unusual = plain.translate(None, LOWER)
    marks = unusual.translate(None, DIGITS)
    spaces = marks.count(b" ")
    tokens = 0.25 * (len(plain) - len(unusual)) + len(unusual) - len(marks) + 0.7 * (len(marks) - spaces)
    return tokens + 0.2 * spaces, len(whole) - len(plain)


@dataclass(slots=True)
class TokenCounter:
    """The count for one person's text on one model. It is theirs alone, so nobody can skew another's."""

    wide_rate: float = USUAL_WIDE_RATE
    plain_rate: float = 1.0
    most: int | None = None  # The largest prompt to try, once the server has refused one that seemed to fit

    @classmethod
    def cautious(cls) -> "TokenCounter":
        """For a server that cuts a long prompt silently, where the first guess must not be too low."""
        return cls(HIGHEST_WIDE_RATE, CAUTIOUS_PLAIN_RATE)

    def text(self, text: str) -> int:
        plain, wide = measured(text)
        return int(plain * self.plain_rate + wide * self.wide_rate) + 1

    def messages(self, messages: Iterable[Message], longest_attachment: int | None = None) -> int:
        texts, parts, images = [], 0, 0
        for message in messages:
            if message.attachments:
                texts += [message.text, *(item.name + item.text[:longest_attachment] for item in message.attachments)]
            else:
                texts += message.texts
            parts += 1 + 4 * len(message.calls) + 6 * len(message.uses) + 2 * len(message.attachments)
            images += len(message.images)
        return self.text("".join(texts)) + TOKENS_PER_MESSAGE * parts + TOKENS_PER_IMAGE * images

    def cut(self, text: str, tokens: int) -> str:
        """Returns the start of a text, within so many tokens."""
        text = text[: max(0, tokens) * 8]
        while (size := self.text(text)) > tokens and text:
            text = text[: max(0, int(len(text) * tokens / size * 0.97))]
        return text

    def correct(self, messages: Sequence[Message], tools: str, counted: int) -> None:
        """Learns from a prompt that the server has counted. Every doubt goes towards a higher count."""
        if not counted or any(message.images for message in messages):
            return
        plain, wide = measured("".join(texts_of(messages)) + tools)
        if counted < plain / 3 + wide * LEAST_WIDE_RATE / 2:
            return  # Some servers leave out what they had cached.
        plain += TOKENS_PER_MESSAGE * len(messages)
        if wide >= TELLING_SAMPLE:
            rate = (counted - LEAST_PLAIN_SHARE * plain) / wide * SAFETY
            self.wide_rate = min(max(rate, LEAST_WIDE_RATE), HIGHEST_WIDE_RATE)
        else:
            self.plain_rate = min(max((counted - wide * self.wide_rate) / plain * SAFETY, 1.0), HIGHEST_PLAIN_RATE)
