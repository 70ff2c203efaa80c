"""Work that goes in order within a chat, while other chats run alongside."""

import asyncio
import logging
import traceback
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

LONGEST_BACKOFF = 60


def backoff(failures: int) -> float:
    """Half a second after the first failure, then twice as long each time."""
    return min(0.25 * 2.0 ** min(failures, 10), LONGEST_BACKOFF)


def log_fault(what: str, error: Exception) -> None:
    """An unexpected error's message can quote content or a token, so only its type and place are logged."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


class PerChatQueue(Generic[T]):
    def __init__(self, work: Callable[[T], Awaitable[None]]) -> None:
        self._work = work
        self._queues: dict[str, deque[T]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def add(self, chat: str, item: T) -> None:
        if chat in self._queues:
            self._queues[chat].append(item)
        elif not self._closed:
            self._queues[chat] = deque([item])
            task = asyncio.create_task(self._drain(chat))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def items(self, chat: str) -> deque[T]:
        """The one at work, then those that wait."""
        return self._queues.get(chat) or deque()

    async def close(self, grace: float) -> None:
        """Start nothing more, and give what is at work a moment to finish. The rest is on disk for the next start."""
        self._closed = True
        if self._tasks:
            _, unfinished = await asyncio.wait(self._tasks, timeout=grace)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _drain(self, chat: str) -> None:
        queue = self._queues[chat]
        while queue and not self._closed:
            try:
                await self._work(queue[0])
            except Exception as error:
                log_fault("A message was set aside until the next start", error)
            queue.popleft()
        del self._queues[chat]
