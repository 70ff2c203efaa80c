"""A turn in a stored session, whole or as Hermes Agent's named events."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from itertools import count
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from emma.api.bodies import Json
from emma.api.content import Content, LongText, message_of, require_content
from emma.api.routing import ApiRequest, private_router
from emma.api.shapes import STREAMED, SessionReply
from emma.api.streaming import SESSION_HEADER, EventStream, sse, while_connected
from emma.base.errors import EmmaError
from emma.base.ids import new_id
from emma.features.conversations import sessions
from emma.features.conversations.threads import Place
from emma.features.turns import Done, Text, ToolFinished, ToolStarted, Turn, whole

router = private_router(prefix="/api/sessions")


class SessionTurn(BaseModel):
    message: Content | None = None
    input: Content | None = None
    system_message: LongText | None = None
    instructions: LongText | None = None
    model: str | None = None


@router.post("/{session_id}/chat", response_model=SessionReply)
async def chat_in_session(session_id: str, body: SessionTurn, request: ApiRequest) -> Response:
    turn = await _turn(request, session_id, body, stream=False)
    async with while_connected(request.receive):
        done = await whole(request.start_turn(turn))
    reply = {"session_id": session_id, "message": _reply(done), "usage": done.usage.in_and_out()}
    return Json({"object": "hermes.session.chat.completion", **reply}, headers={SESSION_HEADER: session_id})


@router.post("/{session_id}/chat/stream", response_class=Response, responses=STREAMED)
async def stream_in_session(session_id: str, body: SessionTurn, request: ApiRequest) -> Response:
    turn = await _turn(request, session_id, body, stream=True)
    run, numbers = {"session_id": session_id, "run_id": f"run_{new_id(32)}"}, count(1)
    message_id = f"msg_{new_id(32)}"

    def frame(name: str, **fields: Any) -> bytes:
        return sse({**fields, **run, "seq": next(numbers), "ts": time.time()}, name)

    async def frames() -> AsyncGenerator[bytes, None]:
        opening = frame("run.started", user_message={"role": "user", "content": turn.words})
        opening += frame("message.started", message={"id": message_id, "role": "assistant"})
        async with aclosing(request.start_turn(turn)) as events:
            async for event in events:
                match event:
                    case Text(delta):
                        step = frame("assistant.delta", message_id=message_id, delta=delta)
                    case ToolStarted(name=name):
                        step = frame("tool.started", tool_name=name, preview=None, args=None)
                    case ToolFinished(name=name, failed=failed):
                        step = frame(
                            "tool.failed" if failed else "tool.completed", tool_name=name, preview=None, args=None
                        )
                    case Done(text, cut_short=partial):
                        ending = {"completed": not partial, "partial": partial, "interrupted": False}
                        step = frame("assistant.completed", message_id=message_id, content=text, **ending)
                        step += frame("run.completed", messages=[_reply(event)], usage=event.usage.in_and_out())
                        step += frame("done")
                    case _:
                        continue
                yield opening + step
                opening = b""

    def failure(error: EmmaError) -> bytes:
        return frame("error", message=error.message) + frame("done")

    return EventStream(frames(), failure, {SESSION_HEADER: session_id})


async def _turn(request: ApiRequest, session_id: str, body: SessionTurn, *, stream: bool) -> Turn:
    await request.home().state.read(lambda tx: sessions.require(tx, session_id))
    said = [message_of("user", body.message or body.input)]
    require_content(said, "message", "missing_message")
    return Turn(said, None, Place(session_id), body.system_message or body.instructions or "", stream, model=body.model)


def _reply(done: Done) -> dict[str, str]:
    return {"role": "assistant", "content": done.text}
