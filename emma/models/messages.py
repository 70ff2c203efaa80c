"""What is said to a model, and what comes back."""

from collections.abc import Callable, Iterable
from typing import Literal

import msgspec
from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]

TOKENS_PER_IMAGE = 800


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str


class Attachment(Struct, frozen=True):
    """Text that came with a message but is not its sender's own: a document, a quote, a forward."""

    name: str
    text: str


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str = ""
    images: tuple[str, ...] = ()  # URLs, usually `data:` ones
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None  # The call that a tool message answers
    attachments: tuple[Attachment, ...] = ()  # The prompt folds these into the text, as data

    @property
    def texts(self) -> list[str]:
        """Its own text, its attachments' and its calls' arguments."""
        if not (self.attachments or self.calls):
            return [self.text]
        return [self.text, *(item.text for item in self.attachments), *(call.arguments for call in self.calls)]

    def rewritten(self, change: Callable[[str], str]) -> "Message":
        calls = self.calls and tuple(ToolCall(call.id, call.name, change(call.arguments)) for call in self.calls)
        attached = self.attachments and tuple(Attachment(change(a.name), change(a.text)) for a in self.attachments)
        return Message(self.role, change(self.text), self.images, calls, self.call_id, attached)


def texts_of(messages: Iterable[Message]) -> list[str]:
    return [text for message in messages for text in message.texts]


def stored_extra(message: Message) -> str | None:
    """Returns all of a message but its text as JSON, or None if there is no more to it."""
    if not (message.images or message.calls or message.call_id or message.attachments):
        return None
    return msgspec.json.encode(msgspec.structs.replace(message, text="")).decode()


def stored_message(role: Role, text: str, extra: str | None) -> Message:
    if extra is None:
        return Message(role, text)
    return msgspec.structs.replace(msgspec.json.decode(extra, type=Message), text=text)


class Usage(Struct, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def in_and_out(self) -> dict[str, int]:
        """Returns the usage as the newer APIs spell it."""
        return {
            "input_tokens": self.prompt_tokens,
            "output_tokens": self.completion_tokens,
            "total_tokens": self.total_tokens,
        }

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt_tokens + other.prompt_tokens, self.completion_tokens + other.completion_tokens)


class Finish(Struct, frozen=True):
    """The end of one model call."""

    cut_short: bool = False
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()


def estimated_tokens(messages: Iterable[Message]) -> int:
    """Errs on the high side for English and is about right for scripts that take three bytes a character."""
    size = images = 0
    for message in messages:
        size += len(message.text.encode()) + 12
        for call in message.calls:
            size += len(call.arguments)
        for attachment in message.attachments:
            size += len(attachment.text.encode())
        images += len(message.images)
    return size // 3 + images * TOKENS_PER_IMAGE
