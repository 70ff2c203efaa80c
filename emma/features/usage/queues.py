"""Fair queueing: a person's excess work waits behind their own, and not in front of anyone else's."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from emma.base.errors import RateLimited
from emma.base.phrases import Phrase

MAX_UNDER_WAY = 2000  # One person's requests, running and waiting
UNPACED = 2  # So many of a person's requests start at once, whoever else is here.
PACE = 0.01  # Between the starts of the rest: several times what a turn costs, so the processor is mostly free.
RIGHT_OF_WAY = 0.05  # They also let a modest request finish first, unless it is slow for reasons of its own.
COMPANY_LASTS = 60


@dataclass(slots=True)
class _Queue:
    under_way: int = 0
    last_start: float = 0
    entry: asyncio.Lock = field(default_factory=asyncio.Lock)
    running: int = 0  # Of those under a limit
    waiting: deque[asyncio.Future[None]] = field(default_factory=deque)

    async def take_place(self, at_once: int) -> None:
        if self.running < at_once:
            self.running += 1
            return
        self.waiting.append(place := asyncio.get_running_loop().create_future())
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():
                self.pass_place_on()
            elif place in self.waiting:
                self.waiting.remove(place)
            raise

    def pass_place_on(self) -> None:
        while self.waiting:
            if not (place := self.waiting.popleft()).cancelled():
                place.set_result(None)
                return
        self.running -= 1


class Queues:
    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = {}  # Only of those with something under way
        self._latest, self._latest_at = "", float("-inf")
        self._other_at = float("-inf")  # When anyone but the latest person last asked for something
        self._modest_done, self._modest_at = asyncio.Event(), float("-inf")  # Of the latest unpaced request

    @asynccontextmanager
    async def admit(self, principal_id: str, at_once: int = 0) -> AsyncIterator[None]:
        """Waits for the person's turn. Of their requests that give `at_once`, only so many run together."""
        queue = self._queues.get(principal_id) or self._queues.setdefault(principal_id, _Queue())
        if queue.under_way >= MAX_UNDER_WAY:
            raise RateLimited(
                Phrase("You have {most:,} requests under way. Wait for some of them to finish.", most=MAX_UNDER_WAY)
            )
        queue.under_way += 1
        has_company, placed, done = self._has_company(principal_id), False, asyncio.Event()
        try:
            if queue.under_way <= UNPACED:
                self._modest_done, self._modest_at = done, time.monotonic()
            elif has_company:
                await self._give_way(queue)
            if at_once:
                await queue.take_place(at_once)
                placed = True
            yield
        finally:
            done.set()
            if placed:
                queue.pass_place_on()
            queue.under_way -= 1
            if not queue.under_way:
                del self._queues[principal_id]

    async def _give_way(self, queue: _Queue) -> None:
        """Paces a busy person's requests, and lets other people's go first."""
        async with queue.entry:
            await asyncio.sleep(queue.last_start + PACE - time.monotonic())
            with suppress(TimeoutError):
                async with asyncio.timeout(self._modest_at + RIGHT_OF_WAY - time.monotonic()):
                    await self._modest_done.wait()
            queue.last_start = time.monotonic()

    def _has_company(self, principal_id: str) -> bool:
        """Whether anyone else has asked for something lately. Someone who is alone may have the whole machine."""
        if principal_id != self._latest:
            self._latest, self._other_at = principal_id, self._latest_at
        self._latest_at = time.monotonic()
        return self._latest_at - self._other_at < COMPANY_LASTS
