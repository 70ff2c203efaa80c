"""Work that goes in order within a chat, while other chats run alongside."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from emma.base.background import Tasks, log_fault

T = TypeVar("T")


class PerChatQueue(Generic[T]):
    def __init__(self, work: Callable[[T], Awaitable[None]]) -> None:
        self._work = work
        self._queues: dict[str, deque[T]] = {}
        self._tasks = Tasks()
        self._closed = False

    def add(self, chat: str, item: T) -> None:
        if chat in self._queues:
            self._queues[chat].append(item)
        elif not self._closed:
            self._queues[chat] = deque([item])
            self._tasks.start(self._drain(chat))

    def items(self, chat: str) -> deque[T]:
        """Returns a chat's items: the one at work, then those that wait."""
        return self._queues.get(chat) or deque()

    async def close(self, grace: float) -> None:
        """Start nothing more, and give what is at work a moment to finish. The rest is on disk for the next start."""
        self._closed = True
        await self._tasks.close(grace)

    async def _drain(self, chat: str) -> None:
        queue = self._queues[chat]
        while queue and not self._closed:
            try:
                await self._work(queue[0])
            except Exception as error:
                log_fault("A message was set aside until the next start", error)
            queue.popleft()
        del self._queues[chat]
