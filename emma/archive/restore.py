"""Restoring from a backup.

Files are first unpacked and checked inside the data folder. One rename then commits the restore, and moving them
into place can be resumed: after a crash, the next start either finishes it or finds the old data untouched.
"""

import json
import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from emma.archive.backup import MARK, discard_draft, is_intact
from emma.db import Transaction
from emma.db.schema import sync_folder
from emma.errors import Invalid
from emma.identity import people
from emma.paths import LOCK_FILE

UNPACKING = ".restore-unpacking"
COMMITTED = ".restore"
CLEAR_FIRST = ".clear-first"  # In a committed restore of everything, until the old data has gone
UNSETTLED = ".restore-unsettled"  # Says whose home it was, until the rest of Emma has been brought in step
KEPT = (COMMITTED, LOCK_FILE, "logs")


def holds_data(folder: Path) -> bool:
    """For whoever holds the lock. A folder that Emma has only started in has nothing to lose."""
    if any((folder / "profiles").glob("*")):
        return True
    if not (folder / "system.db").exists():
        return False
    with closing(sqlite3.connect(folder / "system.db")) as system:
        return not is_intact(system) or bool(system.execute("SELECT 1 FROM audit LIMIT 1").fetchall())


def person_in(backup: Path, folder: Path, name: str) -> dict[str, Any]:
    with _opened(backup) as archive:
        try:
            with closing(sqlite3.connect(archive.extract("system.db", folder / UNPACKING))) as system:
                system.row_factory = sqlite3.Row
                person = people.find(Transaction(system), name)
        finally:
            _remove(folder / UNPACKING)
        if person is None or f"profiles/{person['id']}/state.db" not in archive.namelist():
            raise Invalid(f"The backup holds nobody called {name!r}.")
        return dict(person)


def unpack(backup: Path, folder: Path, person: dict[str, Any] | None = None) -> None:
    """Everything, or one person's home. Nothing that is in use changes yet."""
    staging, prefix = folder / UNPACKING, f"profiles/{person['id']}/" if person else ""
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(mode=0o700)
    try:
        with _opened(backup) as archive:
            archive.extractall(staging, [name for name in archive.namelist() if name.startswith(prefix)])
        (staging / UNSETTLED).write_text(json.dumps([person] if person else []))
        if person is None:
            (staging / CLEAR_FIRST).touch()
        for path in staging.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
        os.sync()
    except BaseException:
        shutil.rmtree(staging)
        raise


def commit(folder: Path) -> None:
    """The files that it replaces must be closed."""
    (folder / UNPACKING).rename(folder / COMMITTED)
    sync_folder(folder)
    finish(folder)


def finish(folder: Path) -> None:
    """Run before anything in the folder is opened. It also clears away what a crash left unfinished."""
    discard_draft(folder)
    shutil.rmtree(folder / UNPACKING, ignore_errors=True)
    restored = folder / COMMITTED
    if not restored.exists():
        return
    if (restored / CLEAR_FIRST).exists():
        for old in folder.iterdir():
            if old.name not in KEPT:
                _remove(old)
        sync_folder(folder)
        (restored / CLEAR_FIRST).unlink()
    (folder / "profiles").mkdir(mode=0o700, exist_ok=True)
    for new in (*restored.glob("profiles/*"), *(path for path in restored.iterdir() if path.name != "profiles")):
        _remove(target := folder / new.relative_to(restored))
        new.rename(target)
    sync_folder(folder / "profiles")
    sync_folder(folder)
    shutil.rmtree(restored)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        # A read-only folder is a reason to restore, so it must not stop one.
        path.chmod(0o700)
        for inner in path.iterdir():
            _remove(inner)
        path.rmdir()
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _opened(backup: Path) -> Iterator[ZipFile]:
    """Reading a member checks it against its checksum."""
    try:
        with ZipFile(backup) as archive:
            if archive.comment != MARK or "system.db" not in archive.namelist():
                raise Invalid(f"{backup} is not a backup that this Emma can read.")
            yield archive
    except (BadZipFile, zlib.error, EOFError):
        raise Invalid(f"{backup} is damaged, or is not an Emma backup. Nothing was changed.") from None
