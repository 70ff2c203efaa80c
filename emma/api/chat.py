"""`POST /v1/chat/completions`, whole and streamed."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from emma.api.bodies import Json
from emma.api.content import (
    MAX_MESSAGES,
    Content,
    Function,
    Sampling,
    TokenLimit,
    message_of,
    require_content,
    split_messages,
)
from emma.api.errors import error_body
from emma.api.models import name_in_reply
from emma.api.routing import ApiRequest, ChatRoute, private_router
from emma.api.shapes import ChatCompletion, whole_or_streamed
from emma.api.streaming import SESSION_HEADER, EventStream, sse, while_connected
from emma.api.surface import Surface
from emma.base.errors import EmmaError
from emma.base.ids import new_id
from emma.features.turns import Done, Started, Text, Thinking, ToolFinished, ToolStarted, Turn, TurnEvents
from emma.models.messages import Message, ToolCall, Usage
from emma.models.wire import wire_call


class CalledFunction(BaseModel):
    name: str
    arguments: str


class ChatToolCall(BaseModel):
    id: str
    function: CalledFunction


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content | None = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | None = None

    def message(self) -> Message:
        if self.role == "assistant" and self.tool_calls:
            calls = tuple(ToolCall(call.id, call.function.name, call.function.arguments) for call in self.tool_calls)
            return message_of("assistant", self.content, calls=calls)
        if self.role == "tool":
            return message_of("tool", self.content, call_id=self.tool_call_id)
        return message_of("system" if self.role == "developer" else self.role, self.content)


class ChatTool(BaseModel):
    type: Literal["function"]
    function: Function


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatSampling(Sampling):
    max_tokens: TokenLimit | None = None
    max_completion_tokens: TokenLimit | None = None
    stop: str | list[str] | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    response_format: dict[str, Any] | None = None
    reasoning_effort: str | None = None


SAMPLING_FIELDS = frozenset(ChatSampling.model_fields)


class ChatRequest(ChatSampling):
    """The request's body. Fields that are not declared here never reach the model server."""

    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
    model: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    store: bool | None = None
    n: Literal[1] | None = None
    tools: Annotated[list[ChatTool], Field(max_length=256)] | None = None
    tool_choice: Literal["auto", "none", "required"] | dict[str, Any] | None = None

    def turn(self) -> Turn:
        instructions, history, said = split_messages([message.message() for message in self.messages])
        require_content(said or history, "messages")
        options = {name: getattr(self, name) for name in sorted(self.model_fields_set & SAMPLING_FIELDS)}
        if self.tools:
            options["tool_choice"] = self.tool_choice
        return Turn(
            said,
            history,
            instructions=instructions,
            model=self.model,
            stream=bool(self.stream),
            store=self.store is not False,
            compact=False,  # With no conversation to keep a summary in, it would be made anew on every turn.
            client_tools=[tool.function.model_dump(exclude_none=True) for tool in self.tools or ()],
            options={name: value for name, value in options.items() if value is not None},
        )


END = b"data: [DONE]\n\n"

router = private_router(ChatRoute)


@router.post("/v1/chat/completions", responses=whole_or_streamed(ChatCompletion))
async def create_chat_completion(body: ChatRequest, request: ApiRequest) -> Response:
    events = request.start_turn(await request.place_turn(body.turn()))
    model = name_in_reply(request.app.assistant.models, body.model)
    head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": model}
    if body.stream:
        headers: dict[str, str] = {}
        usage_apart = bool(body.stream_options and body.stream_options.include_usage)
        return EventStream(_chunks(events, head, headers, request.app.surface, usage_apart), _failure, headers)
    async with while_connected(request.receive), aclosing(events):
        *earlier, done = [event async for event in events]
    assert isinstance(done, Done)
    message: dict[str, Any] = {"role": "assistant", "content": done.text}
    if thinking := "".join(event.delta for event in earlier if isinstance(event, Thinking)):
        message["reasoning_content"] = thinking
    if done.calls:
        message |= {"content": done.text or None, "tool_calls": [wire_call(call) for call in done.calls]}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(done)}
    completion = {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(done.usage)}
    return Json(completion, headers={SESSION_HEADER: done.stored.session_id} if done.stored else None)


async def _chunks(
    events: TurnEvents, head: dict[str, Any], headers: dict[str, str], surface: Surface, usage_apart: bool
) -> AsyncGenerator[bytes, None]:
    head = {**head, "object": "chat.completion.chunk"}

    def chunk(delta: dict[str, Any], finish_reason: str | None = None) -> dict[str, Any]:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    opening = sse(chunk({"role": "assistant", "content": ""}))
    async with aclosing(events):
        async for event in events:
            match event:
                case Text(delta):
                    frame = sse(chunk({"content": delta}))
                case Thinking(delta):
                    frame = sse(chunk({"reasoning_content": delta}))
                case Started(session_id) if session_id:
                    headers[SESSION_HEADER] = session_id
                    continue
                case ToolStarted() | ToolFinished():
                    frame = surface.progress(event, chunk({}))
                case Done():
                    calls = [{"index": index, **wire_call(call)} for index, call in enumerate(event.calls)]
                    last, usage = chunk({}, _finish_reason(event)), {"usage": _usage(event.usage)}
                    frame = sse(chunk({"tool_calls": calls})) if calls else b""
                    frame += sse(last) + sse({**head, "choices": [], **usage}) if usage_apart else sse(last | usage)
                    frame += END
                case _:
                    continue
            yield opening + frame
            opening = b""


def _failure(error: EmmaError) -> bytes:
    return sse(error_body(error)) + END


def _finish_reason(done: Done) -> str:
    return "tool_calls" if done.calls else "length" if done.cut_short else "stop"


def _usage(usage: Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
    }
