"""Whose job runs next."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

PLACES = 4
BACKGROUND_PLACES = 2


class Lane(NamedTuple):
    """Its jobs run one at a time, in order."""

    owner: str
    background: bool


class Places:
    def __init__(self) -> None:
        self._waiting: dict[Lane, deque[asyncio.Event]] = {}  # The lane that was served longest ago comes first.
        self._running: set[Lane] = set()

    @asynccontextmanager
    async def take(self, lane: Lane) -> AsyncIterator[None]:
        admitted, queue = asyncio.Event(), self._waiting.setdefault(lane, deque())
        queue.append(admitted)
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            if admitted.is_set():
                self._running.remove(lane)
                self._waiting[lane] = self._waiting.pop(lane)
            else:
                queue.remove(admitted)
            if not queue and lane not in self._running:
                del self._waiting[lane]
            self._admit()

    def _admit(self) -> None:
        for lane in sorted(self._waiting, key=lambda lane: lane.background):
            in_background = sum(other.background for other in self._running)
            if len(self._running) == PLACES or (lane.background and in_background == BACKGROUND_PLACES):
                return
            if lane not in self._running:
                self._running.add(lane)
                self._waiting[lane].popleft().set()
