"""Chat Completions on the wire. Only the fields declared here are read, so nothing else can be relayed to a caller."""

from typing import Any

import msgspec
from msgspec import Struct

from emma.base.errors import ModelError
from emma.base.ids import new_id
from emma.models.messages import Finish, Message, ToolCall, Usage

MAX_REPLY_BYTES = 64_000_000  # As sent: a streamed token takes a few hundred
MAX_EVENT_BYTES = 4_000_000


def wire_call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def wire_message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        wire["content"] = [{"type": "text", "text": message.text}, *images]
    if message.calls:
        wire["tool_calls"] = [wire_call(call) for call in message.calls]
    if message.call_id:
        wire["tool_call_id"] = message.call_id
    return wire


class _Function(Struct):
    name: str | None = None
    arguments: str | None = None


class _Call(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Said(Struct):
    content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    delta: _Said | None = None
    message: _Said | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class ReplyReader:
    """Reads a reply from its bytes, split anywhere: server-sent events, or one JSON body."""

    def __init__(self, *, events: bool) -> None:
        self._events = events
        self._unread = bytearray()
        self._size = 0
        self._reason: str | None = None
        self._usage = Usage()
        self._calls: dict[int, tuple[str, list[str], list[str]]] = {}

    def feed(self, data: bytes) -> str:
        """Returns the text that these bytes complete."""
        self._size += len(data)
        self._unread += data
        if self._size > MAX_REPLY_BYTES or len(self._unread) > MAX_EVENT_BYTES:
            raise ModelError("The model's reply was too long.")
        if not self._events or b"\n" not in data:
            return ""
        *lines, self._unread = self._unread.split(b"\n")
        return "".join([self._take(line[5:]) for line in lines if line.startswith(b"data:")])

    def finish(self) -> tuple[str, Finish]:
        text = self.feed(b"\n") if self._events else self._take(self._unread)
        if self._events and self._reason is None:
            raise ModelError("The model's reply broke off before it was complete.")
        calls = (ToolCall(id_, "".join(name), "".join(parts) or "{}") for id_, name, parts in self._calls.values())
        return text, Finish(self._reason == "length", tuple(calls), self._usage)

    def _take(self, payload: bytearray) -> str:
        try:
            chunk = _decode(payload)
        except (ValueError, RecursionError):
            if self._events and payload.strip() == b"[DONE]":
                self._reason = self._reason or "stop"
                return ""
            raise ModelError("The model server sent something that is not a chat completion.") from None
        self._usage = chunk.usage or self._usage
        choice = chunk.choices[0] if chunk.choices else _Choice()
        self._reason = choice.finish_reason or self._reason
        if chunk.error or self._reason == "error":
            raise ModelError("The model server reported an error while replying.")
        said = choice.delta or choice.message
        if said is None:
            return ""
        for call in said.tool_calls or ():
            self._add_to_call(call)
        return said.content or ""

    def _add_to_call(self, call: _Call) -> None:
        index = len(self._calls) if call.index is None else call.index
        _, name, arguments = self._calls.setdefault(index, (call.id or f"call_{new_id()}", [], []))
        if call.function:
            name.append(call.function.name or "")
            arguments.append(call.function.arguments or "")
