"""Decides whose job runs next."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

PLACES = 4
BACKGROUND_PLACES = 2


class Submitter(NamedTuple):
    """An owner, in the foreground or the background. Its jobs run one at a time, in order."""

    owner: str
    background: bool


class Places:
    def __init__(self, count: int = PLACES) -> None:
        self._count = count
        # The submitter that was served longest ago comes first.
        self._waiting: dict[Submitter, deque[asyncio.Event]] = {}
        self._running: set[Submitter] = set()

    @asynccontextmanager
    async def take(self, submitter: Submitter) -> AsyncIterator[None]:
        admitted, queue = asyncio.Event(), self._waiting.setdefault(submitter, deque())
        queue.append(admitted)
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            if admitted.is_set():
                self._running.remove(submitter)
                self._waiting[submitter] = self._waiting.pop(submitter)
            else:
                queue.remove(admitted)
            if not queue and submitter not in self._running:
                del self._waiting[submitter]
            self._admit()

    def _admit(self) -> None:
        for submitter in sorted(self._waiting, key=lambda submitter: submitter.background):
            in_background = sum(other.background for other in self._running)
            if len(self._running) == self._count or (submitter.background and in_background == BACKGROUND_PLACES):
                return
            if submitter not in self._running:
                self._running.add(submitter)
                self._waiting[submitter].popleft().set()
