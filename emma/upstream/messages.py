"""What is said to a model, and what comes back."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]

TOKENS_PER_IMAGE = 800


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str = ""
    images: tuple[str, ...] = ()  # URLs, usually `data:` ones
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None  # The call that a tool message answers

    def rewritten(self, change: Callable[[str], str]) -> "Message":
        calls = tuple(ToolCall(call.id, call.name, change(call.arguments)) for call in self.calls)
        return Message(self.role, change(self.text), self.images, calls, self.call_id)


class Usage(Struct, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt_tokens + other.prompt_tokens, self.completion_tokens + other.completion_tokens)


class Finish(Struct, frozen=True):
    """The end of one model call."""

    cut_short: bool = False
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()


def estimated_tokens(messages: Iterable[Message]) -> int:
    """Errs on the high side for English and is about right for scripts that take three bytes a character."""
    return sum(
        len(message.text.encode()) // 3
        + sum(len(call.arguments) for call in message.calls) // 3
        + len(message.images) * TOKENS_PER_IMAGE
        + 4
        for message in messages
    )
