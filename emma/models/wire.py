"""Chat Completions on the wire. Only the fields declared here are read, so nothing else can be relayed to a caller."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from emma.base.errors import EmmaError, ModelError
from emma.base.ids import new_id
from emma.base.phrases import Phrase
from emma.models.content import ContentSplitter, Piece
from emma.models.messages import Echo, Finish, Message, Thought, ToolCall, Usage
from emma.models.refusals import ServerFault, refusal

MAX_REPLY_BYTES = 64_000_000  # As sent: a streamed token takes a few hundred
MAX_EVENT_BYTES = 4_000_000
MAX_CALLS = 1000
MOST_DOUBTS = 64  # Of whether one call is whole. Each look reads all of it again.


def wire_call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def wire_message(message: Message, speaker: str) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        wire["content"] = [{"type": "text", "text": message.text}, *images]
    if message.calls:
        wire["tool_calls"] = [wire_call(call) for call in message.calls]
    if message.call_id:
        wire["tool_call_id"] = message.call_id
    if message.echo and message.echo.speaker == speaker:
        wire |= message.echo.fields
        for call in wire.get("tool_calls", ()):
            if signature := message.echo.by_call.get(call["id"]):
                call["extra_content"] = signature
    return wire


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None  # Gemini's signature


class _Part(Struct):
    """Mistral's content is a list of these."""

    text: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Said(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None  # OpenRouter's signed reasoning


class _ChunkChoice(Struct):
    delta: _Said | None = None
    message: _Said | None = None
    finish_reason: str | None = None


class _Counts(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chunk(Struct):
    choices: list[_ChunkChoice] | None = None
    usage: _Counts | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


@dataclass(slots=True)
class _GrowingCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    signature: Any = None
    doubts: int = 0

    def is_continued_by(self, piece: _Call) -> bool:
        """Servers leave out or reuse both index and id. A name with new arguments after whole ones starts a call."""
        if piece.index is not None and self.index is not None and piece.index != self.index:
            return False
        if not (piece.function and piece.function.name and self.name):
            return True
        if piece.id and self.id and piece.id != self.id:
            return False
        if not (piece.function.arguments and self.arguments and self.arguments[-1].rstrip().endswith("}")):
            return True
        self.doubts += 1
        return self.doubts > MOST_DOUBTS or not _is_json("".join(self.arguments))


class ReplyReader:
    """Reads a reply from its bytes, split anywhere: server-sent events, or one JSON body."""

    def __init__(self, splitter: ContentSplitter, speaker: str, *, events: bool) -> None:
        self.has_thought = False
        self._splitter = splitter
        self._speaker = speaker
        self._events = events
        self._unread = bytearray()
        self._size = 0
        self._reason: str | None = None
        self._usage = Usage()
        self._calls: list[_GrowingCall] = []
        self._latest: dict[int | str | None, _GrowingCall] = {}  # With each index, with each id, and of all
        self._reasoning: dict[str, list[str]] = {}  # By the field that it came in
        self._details: list[dict[str, Any]] = []

    def feed(self, data: bytes) -> list[Piece]:
        """Returns the text and the thinking that these bytes complete."""
        self._size += len(data)
        self._unread += data
        if self._size > MAX_REPLY_BYTES or len(self._unread) > MAX_EVENT_BYTES:
            raise ModelError(Phrase("The model's reply was too long."))
        if not self._events or b"\n" not in data:
            return []
        *lines, self._unread = self._unread.split(b"\n")
        return self._split([line[5:] for line in lines if line.startswith(b"data:")])

    def finish(self) -> tuple[list[Piece], Finish]:
        pieces = self.feed(b"\n") if self._events else self._split([self._unread])
        if self._events and self._reason is None:
            raise ModelError(Phrase("The model's reply broke off before it was complete."))
        cut_short = self._reason in ("length", "model_length")
        pieces = _joined(pieces + self._splitter.finish(cut_short=cut_short))
        calls, signatures = dict[str, ToolCall](), {}
        for call in self._calls:
            call_id = call.id if call.id and call.id not in calls else new_id(9)
            calls[call_id] = ToolCall(call_id, call.name, "".join(call.arguments) or "{}")
            signatures[call_id] = call.signature
        made = tuple(calls.values()) or tuple(self._splitter.calls)
        fields: dict[str, Any] = {name: "".join(parts) for name, parts in self._reasoning.items()}
        fields |= {"reasoning_details": self._details} if self._details else {}
        echo = Echo(self._speaker, fields, signatures) if made else None
        return pieces, Finish(cut_short, made, self._usage, echo, self._splitter.dropped_a_call)

    def _split(self, payloads: list[bytearray]) -> list[Piece]:
        thoughts: list[str] = []
        content = "".join([self._take(payload, thoughts) for payload in payloads])
        if thought := "".join(thoughts):
            self.has_thought = True
            self._splitter.thinking_came_apart()
        return _joined([*([Thought(thought)] if thought else ()), *self._splitter.feed(content)])

    def _take(self, payload: bytearray, thoughts: list[str]) -> str:
        try:
            chunk = _decode(payload)
        except (ValueError, RecursionError):
            if self._events and bytes(payload.strip()) in (b"[DONE]", b""):
                self._reason = self._reason or ("stop" if payload.strip() else None)
                return ""
            raise ModelError(Phrase("The model server sent something that is not a chat completion.")) from None
        if chunk.usage:
            self._usage = Usage(chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0)
        choice = chunk.choices[0] if chunk.choices else _ChunkChoice()
        self._reason = choice.finish_reason or self._reason
        if chunk.error or self._reason == "error":
            raise _error_in_reply(msgspec.json.encode(chunk.error).decode())
        said = choice.delta or choice.message
        if said is None:
            return ""
        for call in said.tool_calls or ():
            self._add_to_call(call)
        for detail in said.reasoning_details or ():
            self._add_detail(detail)
        if thought := said.reasoning_content or said.reasoning:
            self._reasoning.setdefault("reasoning_content" if said.reasoning_content else "reasoning", []).append(
                thought
            )
            thoughts.append(thought)
        if not isinstance(said.content, list):
            return said.content or said.refusal or ""
        thoughts += (_text_of(part.thinking) for part in said.content)
        return _text_of(said.content)

    def _add_to_call(self, piece: _Call) -> None:
        by_id = self._latest.get(piece.id) if piece.id and piece.index is None else None
        call = by_id or self._latest.get(piece.index)
        if call is None or not call.is_continued_by(piece):
            if len(self._calls) == MAX_CALLS:
                raise ModelError(Phrase("The model's reply was too long."))
            self._calls.append(call := _GrowingCall(piece.index, piece.id))
            self._latest |= dict.fromkeys((piece.index, piece.id, None), call)
        call.signature = piece.extra_content or call.signature
        if function := piece.function:
            call.name += function.name if function.name and function.name != call.name else ""
            if given := function.arguments:
                call.arguments.append(given if isinstance(given, str) else msgspec.json.encode(given).decode())

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Joins the streamed pieces of a block again, since its signature covers the whole."""
        last = self._details[-1] if self._details else {}
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not (last and is_same) or "data" in detail:
            self._details.append(detail)
            return
        for key, value in detail.items():
            if value:
                last[key] = f"{last.get(key) or ''}{value}" if key in ("text", "summary") else value


def _error_in_reply(said: str) -> EmmaError:
    """A gateway answers 200 first, and only then finds that the request is refused."""
    error = refusal(400, said, (), has_images=False)
    if error.code == ModelError.code:
        error = ServerFault(Phrase("The model server reported an error while replying."))
        error.said = said
    return error


def _text_of(content: str | list[_Part] | None) -> str:
    return "".join(part.text or "" for part in content) if isinstance(content, list) else content or ""


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Keeps text from going out as the answer when the same bytes show that it was thinking."""
    for at, piece in enumerate(pieces):
        if isinstance(piece, Thought) and piece.was_said:
            thought = "".join(each if isinstance(each, str) else each.text for each in pieces[: at + 1])
            return [Thought(thought, was_said=True), *pieces[at + 1 :]]
    return pieces
