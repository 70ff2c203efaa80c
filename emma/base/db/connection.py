"""An aiosqlite connection that runs a whole function in one visit to its thread.

aiosqlite has no public way to do that, so this file alone uses its private `_execute`, `_connection` and `_thread`.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from typing import TypeVar

import aiosqlite

T = TypeVar("T")


class ThreadedConnection(aiosqlite.Connection):
    async def open(self) -> None:
        try:
            await self
        except Exception:
            # Its thread still has to report that it has stopped, and prints a traceback if the loop has gone by then.
            await asyncio.to_thread(self._thread.join)
            raise

    async def visit(self, work: Callable[[sqlite3.Connection], T]) -> T:
        result: T = await self._execute(work, self._connection)  # type: ignore[no-untyped-call]
        return result

    async def switch(self, connect: Callable[[], sqlite3.Connection]) -> None:
        """Closes the file, and opens another on the same thread."""

        def close_and_connect(old: sqlite3.Connection) -> None:
            old.close()
            self._connection = connect()

        await self.visit(close_and_connect)
