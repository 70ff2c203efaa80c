"""One connection to one file."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import quote

from emma.base.db.connection import ThreadedConnection
from emma.base.db.schema import Schema
from emma.base.db.transaction import Transaction
from emma.base.errors import StorageError
from emma.base.phrases import Phrase

T = TypeVar("T")
Work = Callable[[Transaction], T]

INSTALL = "emma"  # The owner of the files that are nobody's own.

PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -256;
    PRAGMA journal_size_limit = 4194304;
"""
CAUSES = {
    sqlite3.SQLITE_BUSY: Phrase("is locked by another program"),
    sqlite3.SQLITE_CANTOPEN: Phrase("is missing or cannot be opened"),
    sqlite3.SQLITE_CORRUPT: Phrase("is damaged"),
    sqlite3.SQLITE_FULL: Phrase("cannot grow, because the disk is full"),
    sqlite3.SQLITE_IOERR: Phrase("cannot be read or written; the disk may be full"),
    sqlite3.SQLITE_NOTADB: Phrase("is damaged"),
    sqlite3.SQLITE_READONLY: Phrase("is read-only"),
}


class Database:
    """Runs a whole transaction in one visit to the connection's thread.

    A visit costs more than most statements do, and no other task can slip a statement in between.
    The file opens on first use, and again after a fault, so a mended file needs no restart. Opening never creates.
    """

    def __init__(self, path: Path, schema: Schema, owner: str) -> None:
        self.path = path
        self.schema = schema
        self.owner = owner
        self._connection: ThreadedConnection | None = None
        self._inode = 0
        self._read_only = False
        self._changing = asyncio.Lock()

    @classmethod
    def ensure(cls, path: Path, schema: Schema) -> Self:
        """Opens a file that belongs to the whole install, and creates it on the first start."""
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            schema.create(path, INSTALL)
        return cls(path, schema, INSTALL)

    async def read(self, work: Work[T]) -> T:
        """Runs `work` on one snapshot of the file. A change that it makes is undone, and is an error."""

        def look(connection: sqlite3.Connection) -> T:
            changes = connection.total_changes
            connection.execute("BEGIN")
            try:
                result = work(Transaction(connection))
            finally:
                connection.rollback()
            if connection.total_changes != changes:
                raise sqlite3.ProgrammingError("A transaction that only reads tried to change something.")
            return result

        return await self.visit(look)

    async def write(self, work: Work[T], *, scrub: bool = False) -> T:
        """Runs `work` and commits it to disk. After a deletion, `scrub` also clears the old pages out of the WAL."""

        def transact(connection: sqlite3.Connection) -> T:
            # SQLite would go on writing to a file that has been removed or replaced.
            if self.path.stat().st_ino != self._inode:
                raise FileNotFoundError
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                result = work(Transaction(connection))
            if scrub:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return result

        if self._read_only:
            await self.close()  # The file may have been made writable since, but this connection never will be.
        return await self.visit(transact)

    async def visit(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Lend the bare connection, for a backup or an integrity check."""
        try:
            return await (self._connection or await self._connect()).visit(work)
        except (sqlite3.DatabaseError, FileNotFoundError, PermissionError) as error:
            cause = CAUSES.get(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CANTOPEN) & 0xFF)
            if cause is None or isinstance(error, sqlite3.ProgrammingError):
                raise
            await self.close()
            raise StorageError(
                Phrase(
                    "The {kind} database {cause}. The operator can run `emma doctor`.",
                    kind=self.schema.kind,
                    cause=cause,
                )
            ) from None

    async def close(self) -> None:
        async with self._changing:
            connection, self._connection = self._connection, None
            if connection:
                await asyncio.shield(connection.close())

    async def take_over(self, idle: "Database") -> None:
        """Close another file and open this one on its thread, since a new thread costs as much as a new connection."""
        async with self._changing:
            if idle._connection and not self._connection:
                # A fault is met again by the first visit, which reports it.
                with suppress(sqlite3.Error, OSError, StorageError):
                    await idle._connection.switch(self._open)
                    self._connection, idle._connection = idle._connection, None
        await idle.close()

    async def _connect(self) -> ThreadedConnection:
        async with self._changing:
            if self._connection is None:
                connection = ThreadedConnection(self._open, iter_chunk_size=64)
                await connection.open()
                self._connection = connection
            return self._connection

    def _open(self) -> sqlite3.Connection:
        status, was_cut_off = self.path.stat(), os.access(f"{self.path}-wal", os.F_OK)
        self._inode, self._read_only = status.st_ino, not os.access(self.path, os.W_OK)
        connection = sqlite3.connect(f"file:{quote(str(self.path))}?mode=rw", uri=True, isolation_level=None)
        try:
            connection.row_factory = sqlite3.Row
            connection.executescript(PRAGMAS)
            self.schema.admit(connection, self.owner)
            if was_cut_off:  # The crash may have come between a deletion and its scrub.
                with suppress(sqlite3.OperationalError):
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except BaseException:
            connection.close()
            raise
        return connection
