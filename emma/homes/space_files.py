"""Where spaces' files are made, lent and removed. They lie outside every home, and share the homes' open files."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TypeVar

from emma.base.db import Database, Schema
from emma.base.db.schema import sync_folder
from emma.base.ids import digest
from emma.homes.pool import Pool
from emma.identity.authority import Caller

T = TypeVar("T")

FROM_A_SPACE = "space:"  # How the name of anything in a space starts, where a home records it as a source


def group_id_of(caller: Caller) -> str | None:
    """Returns the id of the group that a caller speaks in, unless the chat is direct or has no name."""
    if not (caller.claim.group and caller.claim.account):
        return None
    # A gateway names its chats as it likes, so the same name through another gateway is another group.
    return digest(caller.channel, caller.vouched_by, caller.claim.group)[:32]


class SpaceFiles:
    """Checks nobody's membership: `emma.features.spaces` does, and a test checks that no surface goes round that."""

    def __init__(self, pool: Pool, data_folder: Path) -> None:
        self._pool = pool
        self._folder = data_folder / "spaces"

    def path(self, space_id: str) -> Path:
        return self._folder / space_id / "space.db"

    def ids(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("[0-9a-f]" * 24))

    def lend(self, space_id: str, schema: Schema) -> AbstractAsyncContextManager[Database]:
        return self._pool.lend(self.path(space_id), schema, space_id)

    async def visit(self, space_id: str, schema: Schema, work: Callable[[sqlite3.Connection], T]) -> T:
        """Lends the bare connection, for a backup or an integrity check."""
        async with self.lend(space_id, schema) as database:
            return await database.visit(work)

    async def create(self, space_id: str, schema: Schema) -> None:
        def create() -> None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self.path(space_id).parent.mkdir(mode=0o700, exist_ok=True)
            schema.create(self.path(space_id), space_id)
            sync_folder(self._folder)

        await asyncio.to_thread(create)

    async def remove(self, space_id: str) -> None:
        folder = self.path(space_id).parent
        await self._pool.close(folder)
        if folder.exists():
            await asyncio.to_thread(shutil.rmtree, folder)
