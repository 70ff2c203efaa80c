"""A backup is a zip file laid out like the data folder, each database in it a checked snapshot."""

import asyncio
import os
import sqlite3
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from emma.db.schema import sync_folder
from emma.errors import StorageError

MARK = b"Emma backup, format 1"

Visit = Callable[[Callable[[sqlite3.Connection], Any]], Awaitable[Any]]


class Backup:
    def __init__(self, data_folder: Path, archive: ZipFile, scratch: Path) -> None:
        self._data_folder = data_folder
        self._archive = archive
        self._snapshot = scratch / "snapshot.db"

    async def add_database(self, path: Path, visit: Visit) -> None:
        """Copied through its one connection: opening a live file in any other way would drop its locks."""

        def snapshot(connection: sqlite3.Connection) -> None:
            with closing(sqlite3.connect(self._snapshot)) as copy:
                copy.execute("PRAGMA synchronous = OFF")
                connection.backup(copy)

        def check_and_add() -> None:
            with closing(sqlite3.connect(self._snapshot)) as copy:
                if not is_intact(copy):
                    raise StorageError(f"{path.name} is damaged.")
            self._add(self._snapshot, path)

        try:
            await visit(snapshot)
            await asyncio.to_thread(check_and_add)
        finally:
            self._snapshot.unlink(missing_ok=True)

    async def add_files(self, path: Path) -> None:
        """A file, or every file below a folder. Each is written once and never changed, but may expire meanwhile."""

        def add() -> None:
            for file in (path, *sorted(path.rglob("*"))):
                with suppress(FileNotFoundError):
                    self._add(file, file)

        await asyncio.to_thread(add)

    def _add(self, source: Path, path: Path) -> None:
        self._archive.write(source, path.relative_to(self._data_folder))


@contextmanager
def draft_backup(data_folder: Path, target: Path) -> Iterator[tuple[Backup, Callable[[], None]]]:
    """Yields the backup and the function that verifies it and puts it in place. Until then, `target` is untouched."""
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        draft = Path(scratch) / "draft.zip"
        draft.touch(mode=0o600)

        def publish() -> None:
            archive.close()
            with draft.open("rb") as file, ZipFile(file) as written:
                if damaged := written.testzip():
                    raise StorageError(f"The backup did not read back as it was written, at {damaged}.")
                os.fsync(file.fileno())
            draft.rename(target)
            sync_folder(target.parent)

        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.comment = MARK
            yield Backup(data_folder, archive, Path(scratch)), publish


def is_intact(connection: sqlite3.Connection) -> bool:
    try:
        return bool(connection.execute("PRAGMA integrity_check(1)").fetchall()[0][0] == "ok")
    except sqlite3.DatabaseError:
        return False
