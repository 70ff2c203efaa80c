"""`channels.db`: messages on their way in or out.

A row is someone's content, so it names its principal, and it is kept only until it has been handled.
"""

import asyncio
import logging
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from emma.base.background import Deferred, backoff
from emma.base.db import Database, Schema, Transaction
from emma.base.db.database import Work
from emma.base.errors import StorageError

log = logging.getLogger(__name__)

T = TypeVar("T")
State = Literal["pending", "held", "failed", "delivered", "discarded"]

UNDELIVERED_KEPT_FOR = 7 * 24 * 3600
SCRUB_DELAY = 0.25


class MessageStoreTable(SQLModel, registry=registry()):
    pass


class Waiting(MessageStoreTable, table=True):
    """A message that has arrived and is not answered yet."""

    __tablename__ = "inbox"

    key: str = Field(primary_key=True)
    channel: str
    principal_id: str | None  # Whose the account was when the message arrived
    body: bytes
    # How often its turn has been taken up again after a start, without ending or being stopped in good order
    restarts: int = Field(default=0, sa_column_kwargs={"server_default": "0"})


class Delivery(MessageStoreTable, table=True):
    """A message that its service has not accepted yet."""

    __tablename__ = "outbox"

    key: str = Field(primary_key=True)
    channel: str
    principal_id: str | None
    body: bytes
    state: str  # pending, held or failed
    reason: str | None
    parts_sent: int
    failures: int
    not_before: float
    queued_at: float


class Seen(MessageStoreTable, table=True):
    """The keys of messages that have arrived, and of unprompted ones that have been queued.

    They are kept for good, because a LINE signature never expires: a captured request could be sent again at any time.
    """

    __tablename__ = "seen"
    __table_args__ = ({"sqlite_with_rowid": False},)

    key: str = Field(primary_key=True)
    principal_id: str | None
    # For an arrival that can be taken back in a group, its claim. For a delivery that was given up, `discarded`.
    note: str | None


class Cursor(MessageStoreTable, table=True):
    """A value that a channel keeps across restarts, such as how far it has read."""

    __tablename__ = "cursors"

    name: str = Field(primary_key=True)
    value: str


def _count_restarts(tx: Transaction) -> None:
    tx.execute("ALTER TABLE inbox ADD COLUMN restarts INTEGER DEFAULT '0' NOT NULL")


MESSAGE_STORE = Schema("channels", MessageStoreTable.metadata, migrations=[_count_restarts])


class MessageStore:
    def __init__(self, data_folder: Path) -> None:
        self.database = Database.ensure(data_folder / "channels.db", MESSAGE_STORE)
        self._scrubber = Deferred(SCRUB_DELAY, self._scrub)

    async def record(self, work: Work[T], *, scrub: bool = False) -> T:
        """Note how far a message has got. That has already happened, so this waits out a full disk rather than fail.

        The write survives a kill at once, and a power cut from the next scrub on: a sync costs a sixth of a turn, so
        turns that come together share one. Losing the write loses no message. It only has the step done again.
        """
        failures = 0
        while True:
            try:
                if scrub:
                    return await self.database.write(work, scrub=True)
                result = await self.database.visit(lambda connection: _unsynced(connection, work))
                self._scrubber.request()
                return result
            except StorageError as error:
                log.error("%s", error)
                await asyncio.sleep(backoff(failures := failures + 1))

    async def erase(self, principal_id: str) -> None:
        """Removes a person's messages, in both directions."""

        def delete(tx: Transaction) -> None:
            tx.delete(Waiting, principal_id=principal_id)
            tx.delete(Delivery, principal_id=principal_id)
            # The bare keys stay, or a redelivery would bring a message back.
            tx.execute("UPDATE seen SET principal_id = NULL, note = NULL WHERE principal_id = :id", id=principal_id)

        await self.database.write(delete, scrub=True)

    async def expire(self) -> None:
        """Discards held and failed messages that are too old."""

        def delete(tx: Transaction) -> None:
            old = "SELECT key FROM outbox WHERE state != 'pending' AND queued_at < :oldest"
            for row in tx.rows(old, oldest=time.time() - UNDELIVERED_KEPT_FOR):
                discard(tx, row["key"])

        await self.record(delete, scrub=True)

    async def close(self) -> None:
        self._scrubber.cancel()
        await self.database.close()

    async def _scrub(self) -> None:
        """Clears handled messages out of the WAL."""
        with suppress(StorageError):  # The next write reports it, and is followed by another scrub.
            await self.database.visit(lambda connection: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").close())


def discard(tx: Transaction, key: str) -> None:
    """Give up a delivery for good."""
    if tx.delete(Delivery, key=key):
        tx.execute("UPDATE seen SET note = 'discarded' WHERE key = :key AND note IS NULL", key=key)


def _unsynced(connection: sqlite3.Connection, work: Work[T]) -> T:
    connection.execute("PRAGMA synchronous = NORMAL")
    try:
        with connection:
            connection.execute("BEGIN")
            return work(Transaction(connection))
    finally:
        connection.execute("PRAGMA synchronous = FULL")
