"""A backup is a zip file laid out like the data folder, each database in it a checked snapshot."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from emma.base.db.schema import sync_folder
from emma.base.errors import StorageError
from emma.base.ids import new_id
from emma.base.interruption import stop_if_interrupted
from emma.features.spaces.tables import SPACE
from emma.homes.home import HomeFiles, Store
from emma.homes.space_files import SpaceFiles
from emma.operator.archive.layout import OWN_FILE

MARK = b"Emma backup, format 1"
DRAFT_LINK = ".backup-draft"  # In the data folder, while a backup is being written
SCRATCH_PREFIX = ".emma-backup-"  # Of the folder beside the backup that it leads to
HOMES_AT_ONCE = 32  # Kept closed together, while their owners wait
SMALL_FILE = 4_000_000  # Bytes
WAL_MARK = slice(18, 20)  # In a database's header. SQLite cannot open one in memory that has it.

Visit = Callable[[Callable[[sqlite3.Connection], Any]], Awaitable[Any]]


class Backup:
    def __init__(self, data_folder: Path, archive: ZipFile, scratch: Path) -> None:
        self._data_folder = data_folder
        self._archive = archive
        self._snapshot = scratch / "snapshot.db"

    async def add_database(self, path: Path, visit: Visit) -> None:
        """Copies a database through its one connection: opening a live file otherwise would drop its locks."""

        if not OWN_FILE.fullmatch(self._name(path)):
            raise ValueError(f"{self._name(path)} is not in the layout, so it could not be restored.")

        def snapshot(connection: sqlite3.Connection) -> None:
            try:
                with closing(sqlite3.connect(self._snapshot)) as copy:
                    copy.executescript("PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE")
                    connection.backup(copy)
            except sqlite3.OperationalError as error:
                # Not the source's fault, so it must end the backup, and not have this file left out as damaged.
                if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                    raise OSError("The backup could not be written. Its disk may be full.") from None
                raise

        def check_and_add() -> None:
            # As immutable it needs no room for a WAL, the lack of which would pass for damage.
            with closing(sqlite3.connect(f"{self._snapshot.as_uri()}?immutable=1", uri=True)) as copy:
                if not is_intact(copy):
                    raise StorageError(f"{path.name} is damaged.")
            self._add(self._snapshot, path)

        stop_if_interrupted()
        try:
            await visit(snapshot)
            await asyncio.to_thread(check_and_add)
        finally:
            self._snapshot.unlink(missing_ok=True)

    async def add_closed_homes(self, homes: Sequence[HomeFiles], closed: Collection[Path]) -> set[str]:
        """Copies as bytes the homes whose databases are closed, small and sound, and returns their owners.

        That takes a fraction of the time of opening them. The others are left for `add_database`.
        """

        def read(home: HomeFiles) -> dict[Path, bytes]:
            stores = [store for store in (home.responses, home.state) if store.path in closed]
            contents = {store.path: content for store in stores if (content := checked_bytes(store))}
            return contents if len(contents) == 2 and _is_empty(home.files) else {}

        def add() -> Iterator[str]:
            with ThreadPoolExecutor(1) as checker:  # It checks the next home while this one is compressed.
                for home, contents in zip(homes, checker.map(read, homes), strict=True):
                    for path, content in contents.items():
                        self._archive.writestr(self._name(path), content)
                    if contents:
                        self._add(home.files, home.files)
                        yield home.state.owner

        stop_if_interrupted()
        return await asyncio.to_thread(lambda: set(add()))

    async def add_spaces(self, files: SpaceFiles) -> list[str]:
        """Copies every space, and returns why any was left out."""
        left_out = []
        for space_id in files.ids():
            try:
                await self.add_database(files.path(space_id), partial(files.visit, space_id, SPACE))
            except StorageError as error:
                left_out += [f"Space {space_id}: {error}"] * (space_id in files.ids())  # Or it has just been erased.
        return left_out

    async def add_files(self, path: Path) -> None:
        """Copies a file, or Emma's files in a folder. None ever changes, but one may expire meanwhile."""

        def add() -> None:
            with suppress(FileNotFoundError):
                self._add(path, path)
                for file in sorted(path.iterdir()) if path.is_dir() else ():
                    if OWN_FILE.fullmatch(self._name(file)):
                        with suppress(FileNotFoundError):
                            self._add(file, file)

        await asyncio.to_thread(add)

    def _add(self, source: Path, path: Path) -> None:
        self._archive.write(source, self._name(path))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._data_folder).as_posix()


@contextmanager
def draft_backup(data_folder: Path, target: Path) -> Iterator[tuple[Backup, Callable[[], None]]]:
    """Yields the backup and the function that verifies it and puts it in place. Until then, `target` is untouched."""
    scratch = target.with_name(f"{SCRATCH_PREFIX}{new_id()}")
    discard_draft(data_folder)
    (data_folder / DRAFT_LINK).symlink_to(scratch)
    try:
        scratch.mkdir(mode=0o700)
        draft = scratch / "draft.zip"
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
            yield Backup(data_folder, archive, scratch), publish
    finally:
        discard_draft(data_folder)


def discard_draft(data_folder: Path) -> None:
    """Removes a draft that a crash left, which is a copy of people's data that nobody knows of."""
    if (link := data_folder / DRAFT_LINK).is_symlink() and link.readlink().name.startswith(SCRATCH_PREFIX):
        shutil.rmtree(link.readlink(), ignore_errors=True)
        link.unlink()


def checked_bytes(store: Store) -> bytes | None:
    """Returns a closed database's content, unless anything about it calls for opening it properly."""
    with suppress(OSError, ValueError, sqlite3.Error), closing(sqlite3.connect(":memory:")) as copy:
        if 0 < store.path.stat().st_size <= SMALL_FILE and not os.access(f"{store.path}-wal", os.F_OK):
            readable = bytearray(content := store.path.read_bytes())
            readable[WAL_MARK] = b"\1\1"
            copy.deserialize(readable)
            stamp = copy.execute("SELECT kind, owner, version FROM stamp").fetchall()
            if stamp == [(store.schema.kind, store.owner, store.schema.version)] and is_intact(copy):
                return content
    return None


def _is_empty(folder: Path) -> bool:
    with suppress(OSError):
        return not any(folder.iterdir())
    return False


def is_readable(database: Path) -> bool:
    if database.is_file():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database)) as connection:
            return is_intact(connection)
    return False


def is_intact(connection: sqlite3.Connection) -> bool:
    try:
        return bool(connection.execute("PRAGMA integrity_check(1)").fetchall()[0][0] == "ok")
    except sqlite3.DatabaseError:
        return False
