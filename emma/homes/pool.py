"""The bounded cache of open home files.

A file is lent for one transaction at a time, never across a model call, so a thousand slow turns need no more
descriptors than a few quick ones.
"""

import asyncio
import resource
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from emma.db import Database, Schema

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
        self._closing: dict[Path, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def lend(self, path: Path, schema: Schema, owner: str) -> AsyncIterator[Database]:
        while path not in self._open and (path in self._closing or self._is_full()):
            await self._make_room(path)
        self._open[path] = database = self._open.pop(path, None) or Database(path, schema, owner)
        self._loans[path] += 1
        try:
            yield database
        finally:
            self._loans[path] -= 1
            if not self._loans[path]:
                del self._loans[path]
                self._returned.set()

    async def close(self, folder: Path) -> None:
        """Close every file below a folder, once those who hold it are done."""
        while paths := [path for path in (*self._open, *self._closing) if path.is_relative_to(folder)]:
            await (self._wait_for_a_return() if paths[0] in self._loans else self._evict(paths[0]))

    def _is_full(self) -> bool:
        return len(self._open) + len(self._closing) >= self._capacity

    async def _make_room(self, wanted: Path) -> None:
        # A file that is still closing must not get a second connection.
        idle = wanted if wanted in self._closing else next((p for p in self._open if p not in self._loans), None)
        await (self._evict(idle) if idle else self._wait_for_a_return())

    async def _evict(self, path: Path) -> None:
        if path not in self._closing:
            self._closing[path] = asyncio.create_task(self._close(self._open.pop(path)))
        await asyncio.shield(self._closing[path])

    async def _close(self, database: Database) -> None:
        try:
            await database.close()
        finally:
            del self._closing[database.path]
            self._returned.set()

    async def _wait_for_a_return(self) -> None:
        self._returned.clear()
        await self._returned.wait()
