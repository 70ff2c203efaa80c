"""Server-sent events, and giving up on a turn when its caller leaves."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from emma.base.errors import EmmaError

SESSION_HEADER = "X-Hermes-Session-Id"


def sse(data: Any, event: str | None = None) -> bytes:
    line = b"data: %b\n\n" % msgspec.json.encode(data)
    return b"event: %b\n%b" % (event.encode(), line) if event else line


@asynccontextmanager
async def while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancels the block, and so the model call inside it, when the caller hangs up."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if deadline.expired():
            raise ClientDisconnect from None
        raise


class EventStream(Response):
    """Sends server-sent events. Headers wait for the first frame, so an earlier failure gets its own status.

    After it, `on_error` renders the failure as the stream's last frames. `late_headers` is read at the first frame.
    """

    media_type = "text/event-stream"

    def __init__(
        self,
        frames: AsyncGenerator[bytes, None],
        on_error: Callable[[EmmaError], bytes],
        late_headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status_code = 200
        self.background = None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._frames, self._on_error, self._late_headers = frames, on_error, late_headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, last = False, b""
        try:
            async with while_connected(receive), aclosing(self._frames) as frames:
                async for frame in frames:
                    if not started:
                        started = True
                        self.headers.update(self._late_headers or {})
                        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                    await send({"type": "http.response.body", "body": frame, "more_body": True})
        except ClientDisconnect:
            return
        except EmmaError as error:
            if not started:
                raise
            last = self._on_error(error)
        await send({"type": "http.response.body", "body": last})
