"""The copy of a database that lies beside it while it is migrated, and stays if that fails."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

SUFFIX = ".before-upgrade"


def copy_path(database: str | Path) -> Path:
    return Path(f"{database}{SUFFIX}")


def make_copy(connection: sqlite3.Connection, copy: Path, version: int) -> None:
    """Copies the database, whole or not at all. After an upgrade that was cut off, its earlier copy is the one kept."""
    if _version_in(copy, version) < version:
        return
    draft = copy.with_name(f"{copy.name}.new")
    draft.unlink(missing_ok=True)
    try:
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as target:
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE")
            connection.backup(target)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.rename(copy)
    finally:
        draft.unlink(missing_ok=True)


def _version_in(copy: Path, otherwise: int) -> int:
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{copy.as_uri()}?immutable=1&mode=ro", uri=True)) as earlier:
        return int(earlier.execute("SELECT version FROM stamp").fetchone()[0])
    return otherwise
