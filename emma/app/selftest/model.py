"""A model server that records what it is sent. Unless scripted, it is as indiscreet as can be: it repeats it all."""

import asyncio
import json
import threading
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web

Body = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str | Sequence[str] = ""  # A sequence gives the pieces to stream
    calls: Sequence[tuple[str, Any]] = ()  # Tool names with their arguments
    status: int = 200  # With any other, `text` is the body
    pause: float = 0  # Before each piece
    gate: threading.Event | None = None  # The reply ends only once this is set
    broken: bool = False  # Hang up instead of finishing


def shown(body: Body) -> str:
    """Returns all the text in a request's messages."""
    contents = (message["content"] or "" for message in body["messages"])
    return "\n".join(text if isinstance(text, str) else json.dumps(text, ensure_ascii=False) for text in contents)


def echo(body: Body) -> Reply:
    return Reply(shown(body))


class ScriptedModel:
    def __init__(self) -> None:
        self.requests: list[Body] = []
        self.embedded: list[str] = []
        self.hangups = 0
        self.gate: threading.Event | None = None  # The latest that a reply has had
        self.behave: Callable[[Body], Reply | str] = echo
        self._script: deque[Reply | str] = deque()
        app = web.Application(client_max_size=64_000_000)
        app.add_routes([web.post("/v1/chat/completions", self._complete), web.get("/v1/models", self._models)])
        app.add_routes([web.post("/v1/embeddings", self._embed)])
        self.runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)

    def will(self, *replies: Reply | str) -> None:
        """Gives these replies next, then goes back to `behave`."""
        self._script.extend(replies)

    @property
    def last_prompt(self) -> str:
        return shown(self.requests[-1])

    async def _models(self, request: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    async def _embed(self, request: web.Request) -> web.Response:
        self.embedded += (texts := (await request.json())["input"])
        return web.json_response({"data": [{"index": n, "embedding": _vector(text)} for n, text in enumerate(texts)]})

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        self.requests.append(body := await request.json())
        reply = self._script.popleft() if self._script else self.behave(body)
        reply = Reply(reply) if isinstance(reply, str) else reply
        self.gate = reply.gate or self.gate
        if reply.status != 200:
            return web.Response(status=reply.status, text="".join(reply.text))
        try:
            return await _send(request, reply, stream=body["stream"])
        except asyncio.CancelledError:
            self.hangups += 1
            raise


def _vector(text: str) -> list[int]:
    """Makes texts alike that share runs of three letters."""
    vector = [1] * 256
    for start in range(len(text) - 2):
        vector[zlib.crc32(text[start : start + 3].lower().encode()) % len(vector)] += 8
    return vector


async def _send(request: web.Request, reply: Reply, *, stream: bool) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream" if stream else "application/json"})
    await response.prepare(request)
    for piece in [reply.text] if isinstance(reply.text, str) else reply.text:
        await asyncio.sleep(reply.pause)
        if stream:
            await response.write(f"data: {json.dumps({'choices': [{'delta': {'content': piece}}]})}\n\n".encode())
    if reply.gate:
        while not reply.gate.is_set():  # noqa: ASYNC110 - it is set from another thread
            await asyncio.sleep(0.005)
    if reply.broken:
        return response
    calls = [
        {"index": index, "id": f"call_{index}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for index, (name, arguments) in enumerate(reply.calls)
    ]
    said = (
        {"delta": {"tool_calls": calls}}
        if stream
        else {"message": {"content": "".join(reply.text), "tool_calls": calls}}
    )
    choice = {**said, "finish_reason": "tool_calls" if calls else "stop"}
    last = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
    await response.write((f"data: {last}\n\ndata: [DONE]\n\n" if stream else last).encode())
    return response
