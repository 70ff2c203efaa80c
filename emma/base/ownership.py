"""One process owns the data folder at a time. The others reach it through its admin socket."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Self

from emma.base.errors import SetupError
from emma.base.paths import ADMIN_SOCKET, LOCK_FILE

PATIENCE = 60  # For a command that holds the folder, or a daemon that is starting or draining
LONGEST_SOCKET_PATH = 100


class FolderLock:
    """Proves that its holder owns a data folder. Making one takes the lock, so a second cannot be made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(folder.stat().st_mode & 0o700)
            self._file = (folder / LOCK_FILE).open("ab")
        except OSError as error:
            raise SetupError(f"Cannot use {folder}: {error.strerror}. Set EMMA_HOME to a folder of your own.") from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise

    @property
    def is_held(self) -> bool:
        return not self._file.closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()


def reach(folder: Path) -> socket.socket | FolderLock:
    """Returns a connection to the daemon if one runs, or else the folder's lock, which lasts until it is closed."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if found := _connect(folder) or _lock(folder):
            return found
        time.sleep(0.05)
    raise SetupError(f"Another Emma process is busy with {folder}. Try again when it has finished.")


def own_for_daemon(folder: Path) -> FolderLock:
    found = reach(folder)
    if isinstance(found, socket.socket):
        found.close()
        raise SetupError(f"Emma is already running on {folder}. Stop that one first, or set another EMMA_HOME.")
    return found


@contextmanager
def socket_address(folder: Path) -> Iterator[str]:
    """Gives the admin socket's address. A path has a short limit, so a deep folder's is given from inside it."""
    path = folder / ADMIN_SOCKET
    if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
        yield str(path)
    else:
        with chdir(folder):
            yield ADMIN_SOCKET


def _connect(folder: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with socket_address(folder) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        return None
    return connection


def _lock(folder: Path) -> FolderLock | None:
    try:
        return FolderLock(folder)
    except BlockingIOError:
        return None
