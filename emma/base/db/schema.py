"""What a kind of file holds, how a new one is made, and how an old one is brought up to date."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlalchemy import MetaData
from sqlalchemy.schema import CreateIndex, CreateTable

from emma.base.db.safety_copy import copy_path, make_copy
from emma.base.db.transaction import Transaction, compiled
from emma.base.errors import StorageError

Migration = Callable[[Transaction], None]


@dataclass(frozen=True)
class Schema:
    kind: str
    metadata: MetaData
    extra_ddl: Sequence[str] = ()
    # A file of version 1 needs them all, one of version 2 all but the first, and so on. Only ever append.
    migrations: Sequence[Migration] = ()

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def create(self, path: Path, owner: str) -> None:
        """Make an empty file. It appears whole or not at all."""
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {self._ddl};")
                connection.execute("INSERT INTO stamp VALUES (?, ?, ?)", (self.kind, owner, self.version))
                connection.commit()
                connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            raise StorageError(f"A new {self.kind} database could not be made: {error}.") from None
        draft.rename(path)
        sync_folder(path.parent)

    def admit(self, connection: sqlite3.Connection, owner: str) -> None:
        """Checks a file's stamp, and migrates it beside a copy that goes when that has succeeded."""
        try:
            stamp = connection.execute("SELECT kind, owner, version FROM stamp").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            raise StorageError(
                f"The {self.kind} database is empty or not Emma's. The operator can run `emma doctor`."
            ) from None
        if [tuple(row[:2]) for row in stamp] != [(self.kind, owner)]:
            raise StorageError(f"The {self.kind} database carries another owner's stamp, so it stays closed.")
        version = stamp[0][2]
        if version > self.version:
            raise StorageError(f"The {self.kind} database was written by a newer Emma. Upgrade Emma to open it.")
        file = connection.execute("PRAGMA database_list").fetchone()[2]  # Empty for one in memory
        if file and version < self.version:
            make_copy(connection, copy_path(file), version)
            sync_folder(Path(file).parent)
        for migration in self.migrations[version - 1 :]:
            self._migrate(connection, migration)
        if file:
            with suppress(OSError):  # Also when nothing was migrated: a crash may have come just after the last step.
                copy_path(file).unlink()

    def _migrate(self, connection: sqlite3.Connection, migration: Migration) -> None:
        """Commits one step with its number, so that a crash resumes there."""
        try:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                migration(Transaction(connection))
                connection.execute("UPDATE stamp SET version = version + 1")
        except Exception as error:
            cause = getattr(error, "sqlite_errorname", type(error).__name__)
            raise StorageError(
                f"The {self.kind} database could not be upgraded ({cause}). A copy from before lies beside it."
                " The operator can run `emma doctor`."
            ) from None

    @cached_property
    def _ddl(self) -> str:
        tables = self.metadata.sorted_tables
        return ";".join(
            [
                "CREATE TABLE stamp (kind TEXT NOT NULL, owner TEXT NOT NULL, version INTEGER NOT NULL)",
                *(compiled(CreateTable(table)) for table in tables),
                *sorted(compiled(CreateIndex(index)) for table in tables for index in table.indexes),
                *self.extra_ddl,
            ]
        )


def sync_folder(folder: Path) -> None:
    """Syncs a folder, so that a new or renamed file in it survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
