"""The bounded cache of open home files.

A file is lent for one transaction at a time, never across a model call, so a thousand slow turns need no more
descriptors than a few quick ones.
"""

import asyncio
import resource
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from emma.base.db import Database, Schema

DESCRIPTORS_PER_FILE = 3  # The database, its WAL and its shared memory
MOST_OPEN_FILES = 64  # Each has a thread and a page cache


class Pool:
    def __init__(self) -> None:
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # Half of the descriptors are left for sockets.
        self._capacity = min(MOST_OPEN_FILES, descriptors // 2 // DESCRIPTORS_PER_FILE)
        self._open: dict[Path, Database] = {}  # Least recently used first
        self._loans: Counter[Path] = Counter()
        self._returned = asyncio.Event()
        self._closing: dict[Path, asyncio.Task[None] | None] = {}  # With no task, it is being kept closed.

    @asynccontextmanager
    async def lend(self, path: Path, schema: Schema, owner: str) -> AsyncIterator[Database]:
        while path not in self._open:
            await self._make_room_for(path, schema, owner)
        self._open[path] = database = self._open.pop(path)
        self._loans[path] += 1
        try:
            yield database
        finally:
            self._return(path)

    @contextmanager
    def keeping_closed(self, paths: Iterable[Path]) -> Iterator[set[Path]]:
        """Yields those of the files that are closed. Whoever wants one waits until the block ends."""
        closed = {path for path in paths if path not in self._open and path not in self._closing}
        self._closing |= dict.fromkeys(closed)
        try:
            yield closed
        finally:
            for path in closed:
                del self._closing[path]
            self._returned.set()

    def borrowers(self, path: Path) -> int:
        return self._loans[path]

    async def close(self, folder: Path) -> None:
        """Closes every file below a folder, once those who hold it are done."""
        while paths := [path for path in (*self._open, *self._closing) if path.is_relative_to(folder)]:
            path = paths[0]
            if path in self._open and path not in self._loans:
                self._retire(path, self._open.pop(path).close())
            await self._wait_for_a_return()

    async def _make_room_for(self, path: Path, schema: Schema, owner: str) -> None:
        # A file that is still closing must not get a second connection.
        if path in self._closing:
            await self._wait_for_a_return()
        elif len(self._open) < self._capacity:
            self._open[path] = Database(path, schema, owner)
        elif idle := next((other for other in self._open if other not in self._loans), None):
            self._open[path] = successor = Database(path, schema, owner)
            self._retire(idle, self._hand_over(self._open.pop(idle), successor))
            self._loans[path] += 1
            await asyncio.sleep(0)  # So that the hand-over is the first to use it
        else:
            await self._wait_for_a_return()

    async def _hand_over(self, idle: Database, successor: Database) -> None:
        try:
            await successor.take_over(idle)
        finally:
            self._return(successor.path)

    def _retire(self, path: Path, closing: Coroutine[None, None, None]) -> None:
        """Closes a file in a task of its own, which no caller's cancellation can stop halfway."""

        def closed(task: asyncio.Task[None]) -> None:
            del self._closing[path]
            self._returned.set()

        self._closing[path] = task = asyncio.create_task(closing)
        task.add_done_callback(closed)

    def _return(self, path: Path) -> None:
        self._loans[path] -= 1
        if not self._loans[path]:
            del self._loans[path]
            self._returned.set()

    async def _wait_for_a_return(self) -> None:
        self._returned.clear()
        await self._returned.wait()
