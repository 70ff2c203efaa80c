"""What is said to a model, and what comes back."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, Literal

import msgspec
from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]

TOKENS_PER_IMAGE = 800
UNREAD_IMAGE = "data:image/unread"  # Stands for one that a request was too large to be read with


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str


class Attachment(Struct, frozen=True):
    """Text that came with a message but is not its sender's own: a document, a quote, a forward."""

    name: str
    text: str


class ToolUse(Struct, frozen=True, omit_defaults=True):
    """A call that Emma ran on the way to a reply."""

    name: str
    arguments: str
    result: str
    receipts: tuple[str, ...] = ()  # What Emma added to the reply because of it

    @property
    def texts(self) -> tuple[str, ...]:
        return self.arguments, self.result, *self.receipts

    def rewritten(self, change: Callable[[str], str]) -> "ToolUse":
        return ToolUse(self.name, change(self.arguments), change(self.result), tuple(map(change, self.receipts)))


class Echo(Struct, frozen=True):
    """What a model wants back with its calls, unchanged: reasoning and signatures. It is never stored."""

    speaker: str
    fields: dict[str, Any]
    by_call: dict[str, Any]


class Thought(Struct, frozen=True):
    """A piece of a model's thinking."""

    text: str
    was_said: bool = False  # All that has come as the answer so far has turned out to be thinking.


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str = ""
    images: tuple[str, ...] = ()  # URLs, usually `data:` ones
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None  # The call that a tool message answers
    attachments: tuple[Attachment, ...] = ()  # The prompt folds these into the text, as data
    uses: tuple[ToolUse, ...] = ()  # The prompt unfolds these into calls and results
    echo: Echo | None = None
    left_out: tuple[int, int] | None = None  # Where its reply has the words that a "…" in it stands for
    is_receipt: bool = False  # Emma's own code wrote it, and no model.

    @property
    def texts(self) -> list[str]:
        """Its own text, its attachments', its calls' arguments and what its tools returned."""
        if not (self.attachments or self.calls or self.uses):
            return [self.text]
        used = (text for use in self.uses for text in (use.arguments, use.result))
        return [self.text, *(item.text for item in self.attachments), *(call.arguments for call in self.calls), *used]

    def rewritten(self, change: Callable[[str], str]) -> "Message":
        calls = self.calls and tuple(ToolCall(call.id, call.name, change(call.arguments)) for call in self.calls)
        attached = self.attachments and tuple(Attachment(change(a.name), change(a.text)) for a in self.attachments)
        uses = self.uses and tuple(use.rewritten(change) for use in self.uses)
        return msgspec.structs.replace(self, text=change(self.text), calls=calls, attachments=attached, uses=uses)


def texts_of(messages: Iterable[Message]) -> list[str]:
    return [text for message in messages for text in message.texts]


def alternating(messages: Sequence[Message]) -> list[Message]:
    """Merges neighbouring messages of one role, since many chat templates insist that roles take turns."""
    merged = []
    for role, group in groupby(messages, key=lambda message: message.role):
        run = list(group)
        if len(run) == 1 or role == "tool":
            merged += run
        else:
            text = "\n\n".join(filter(None, (message.text.strip() for message in run)))
            images, calls = (image for m in run for image in m.images), (call for m in run for call in m.calls)
            merged.append(Message(role, text, tuple(images), tuple(calls), echo=run[-1].echo))
    return merged


def stored_extra(message: Message) -> str | None:
    """Returns all of a message but its text as JSON, or None if there is no more to it."""
    is_about_calls = message.calls or message.call_id or message.uses
    if not (is_about_calls or message.images or message.attachments or message.left_out or message.is_receipt):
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
    echo: Echo | None = None
    dropped_a_call: bool = False  # One that was written as text, and could not be run
    uses: tuple[ToolUse, ...] = ()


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
