"""`POST /v1/chat/completions`, whole and streamed."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi import Request, Response

from emma.api.chat_request import ChatRequest
from emma.api.errors import error_body
from emma.api.models import MODEL_NAME
from emma.api.routing import ChatRoute, Json, placed, private_router, start_turn, surface_of
from emma.api.shapes import ChatCompletion, whole_or_streamed
from emma.api.streaming import SESSION_HEADER, EventStream, sse, while_connected
from emma.api.surface import Surface
from emma.base.errors import EmmaError
from emma.base.ids import new_id
from emma.features.turns import Done, Started, Text, ToolFinished, ToolStarted, TurnEvents, whole
from emma.models.messages import Usage
from emma.models.wire import wire_call

END = b"data: [DONE]\n\n"

router = private_router(ChatRoute)


@router.post("/v1/chat/completions", responses=whole_or_streamed(ChatCompletion))
async def create_chat_completion(body: ChatRequest, request: Request) -> Response:
    events = start_turn(request, await placed(request, body.turn()))
    head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": MODEL_NAME}
    if body.stream:
        headers: dict[str, str] = {}
        usage_apart = bool(body.stream_options and body.stream_options.include_usage)
        return EventStream(_chunks(events, head, headers, surface_of(request), usage_apart), _failure, headers)
    async with while_connected(request.receive):
        done = await whole(events)
    message: dict[str, Any] = {"role": "assistant", "content": done.text}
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
