"""`Idempotency-Key`: the same request from the same caller gets the first answer and does nothing twice."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from cachetools import FIFOCache
from starlette.requests import Request
from starlette.responses import Response

from emma.api.streaming import EventStream
from emma.identity.authority import Caller

KEPT_FOR = 300
MOST_KEPT = 1000  # For each caller, so that nobody's requests push out another's
PLACE_HEADERS = ("idempotency-key", "x-hermes-session-id", "x-emma-chat", "x-openwebui-chat-id", "x-emma-task")

R = TypeVar("R", bound=Request)


class Replies:
    """Keeps the answer to each request that had a key, for a while."""

    def __init__(self) -> None:
        self._by_caller: dict[Caller, FIFOCache[bytes, asyncio.Future[Response | None]]] = {}

    async def once(self, caller: Caller, request: R, handle: Callable[[R], Awaitable[Response]]) -> Response:
        where = [request.url.path, *(request.headers.get(name) for name in PLACE_HEADERS)]
        key = hashlib.sha256(repr(where).encode() + await request.body()).digest()
        while (known := self._by_caller.get(caller)) and (first := known.get(key)):
            if reply := await asyncio.shield(first):
                return reply
        loop, kept = asyncio.get_running_loop(), self._by_caller.setdefault(caller, FIFOCache(MOST_KEPT))
        kept[key] = outcome = loop.create_future()
        reply = None
        try:
            response = await handle(request)
            reply = None if isinstance(response, EventStream) else response
            return response
        finally:
            # A failure or a stream is not kept: whoever waits for it then has a try of their own.
            outcome.set_result(reply)
            if reply:
                loop.call_later(KEPT_FOR, self._forget, caller, key)
            else:
                self._forget(caller, key)

    def _forget(self, caller: Caller, key: bytes) -> None:
        if kept := self._by_caller.get(caller):
            kept.pop(key, None)
        if not kept:
            self._by_caller.pop(caller, None)
