"""Restoring from a backup.

Files are first unpacked and checked inside the data folder. One rename then commits the restore, and moving them
into place can be resumed: after a crash, the next start either finishes it or finds the old data untouched.
Only the paths in `layout` are ever written or removed.
"""

import errno
import json
import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from emma.base.db import Transaction
from emma.base.db.schema import sync_folder
from emma.base.errors import Conflict, Invalid
from emma.base.paths import SETTINGS_FILE
from emma.base.settings import GENERATED, saved_settings
from emma.identity import people
from emma.operator.archive.backup import MARK, discard_draft, is_intact
from emma.operator.archive.layout import OWN_FILE, OWN_FOLDER, is_own_folder, own_names

UNPACKING = ".restore-unpacking"
COMMITTED = ".restore"
CLEAR_FIRST = ".clear-first"  # In a committed restore until the old data has gone. It names the home, if only one.
UNSETTLED = ".restore-unsettled"  # Says whose home it was, until the rest of Emma has been brought in step


def holds_data(folder: Path) -> bool:
    """Returns whether a folder has more than Emma's start leaves there. The caller must hold the lock."""
    names = list(own_names(folder))
    if any(map(OWN_FOLDER.fullmatch, names)):
        return True
    if "system.db" not in names:
        return any(name.endswith(".db") for name in names)
    with closing(sqlite3.connect(folder / "system.db")) as system:
        try:
            return not is_intact(system) or bool(system.execute("SELECT 1 FROM audit LIMIT 1").fetchall())
        except sqlite3.DatabaseError:
            return True


def person_in(backup: Path, folder: Path, name: str) -> dict[str, Any]:
    with _opened(backup) as archive:
        try:
            with closing(sqlite3.connect(archive.extract("system.db", _new_staging(folder)))) as system:
                system.row_factory = sqlite3.Row
                person = people.find(Transaction(system), name)
        finally:
            _discard(folder / UNPACKING)
        if person is None or f"profiles/{person.id}/state.db" not in filter(_is_own, archive.namelist()):
            raise Invalid(f"The backup holds nobody called {name!r}.")
        return dict(person)


def unpack(backup: Path, folder: Path, person: dict[str, Any] | None = None) -> list[str]:
    """Unpacks everything, or one person's home, and returns the members that are not Emma's.

    Nothing that is in use changes yet.
    """
    staging, home = _new_staging(folder), f"profiles/{person['id']}" if person else ""
    try:
        with _opened(backup) as archive:
            members = [name for name in archive.namelist() if name.startswith(home)]
            archive.extractall(staging, [name for name in members if _is_own(name)])
        for name in own_names(staging):
            (staging / name).chmod(0o700 if is_own_folder(name) else 0o600)
            _check_replaceable(folder, name)
        (staging / UNSETTLED).write_text(json.dumps([person] if person else []))
        (staging / CLEAR_FIRST).write_text(home)
        os.sync()
    except BaseException:
        _discard(staging)
        raise
    return [name for name in members if not _is_own(name)]


def keep_settings(folder: Path) -> Path | None:
    """Copies the settings file aside if someone has put settings there that the unpacked one lacks."""
    here, coming = saved_settings(folder), saved_settings(folder / UNPACKING)
    if all(name in GENERATED or coming.get(name) == value for name, value in here.items()):
        return None
    copies = (folder / f"{SETTINGS_FILE}.before-restore-{number}" for number in count(1))
    copy = next(path for path in copies if not os.path.lexists(path))
    _copy(folder / SETTINGS_FILE, copy)
    return copy


def commit(folder: Path) -> None:
    """Puts what was unpacked in place. The files that it replaces must be closed."""
    (folder / UNPACKING).rename(folder / COMMITTED)
    sync_folder(folder)
    finish(folder)


def finish(folder: Path) -> None:
    """Completes or clears away a restore that a crash cut short. It runs before anything in the folder is opened."""
    discard_draft(folder)
    _discard(folder / UNPACKING)
    restored = folder / COMMITTED
    if not (restored.is_dir() and any((path / UNSETTLED).exists() for path in (restored, folder))):
        return
    if (restored / CLEAR_FIRST).exists():
        _remove_own(folder, (restored / CLEAR_FIRST).read_text())
        os.sync()
        (restored / CLEAR_FIRST).unlink()
        sync_folder(restored)
    for name in own_names(restored):
        if is_own_folder(name):
            (folder / name).mkdir(mode=0o700, exist_ok=True)
            _make_writable(folder / name)
        else:
            _move(restored / name, folder / name)
    os.sync()
    with suppress(FileNotFoundError):
        (restored / UNSETTLED).rename(folder / UNSETTLED)
    sync_folder(folder)
    _discard(restored)


def _is_own(member: str) -> bool:
    return is_own_folder(member[:-1]) if member.endswith("/") else bool(OWN_FILE.fullmatch(member))


def _new_staging(folder: Path) -> Path:
    _discard(staging := folder / UNPACKING)
    for path in (staging, folder / COMMITTED):
        if os.path.lexists(path):
            raise _in_the_way(path)
    staging.mkdir(mode=0o700)
    return staging


def _check_replaceable(folder: Path, name: str) -> None:
    """Refuses to replace something that only has the name of one of Emma's files or folders."""
    path = folder / name
    if not os.path.lexists(path) or (is_own_folder(name) and path.is_dir()):
        return
    if is_own_folder(name) or path.is_symlink() or not path.is_file():
        raise _in_the_way(path)
    # Homes may be open, and the name of a home's folder is proof enough.
    if path.suffix == ".db" and not OWN_FOLDER.match(name) and _is_another_programs(path):
        raise _in_the_way(path)


def _is_another_programs(database: Path) -> bool:
    """Returns whether a database is another program's.

    An unreadable one counts as Emma's, since damage is the usual reason to restore.
    """
    uri = f"{database.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(uri, uri=True)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master").fetchall()
        return bool(tables) and ("stamp",) not in tables
    return False


def _in_the_way(path: Path) -> Conflict:
    return Conflict(f"{path} is in the way, and Emma did not make it. Move it elsewhere. Nothing was changed.")


def _remove_own(folder: Path, home: str = "") -> None:
    """Removes all of Emma's files, or one home's, and then Emma's folders that are left empty."""
    folders = [home] if home and (folder / home).is_dir() else []
    if folders:
        _make_writable(folder / home)
    for name in own_names(folder, home):
        if is_own_folder(name):
            _make_writable(folder / name)
            folders.append(name)
        elif not (folder / name).is_symlink():
            (folder / name).unlink()
    for name in filter(OWN_FOLDER.fullmatch, reversed(folders)):
        with suppress(OSError):
            (folder / name).rmdir()


def _discard(staging: Path) -> None:
    if staging.is_dir() and not staging.is_symlink():
        _remove_own(staging)
        for marker in (CLEAR_FIRST, UNSETTLED):
            (staging / marker).unlink(missing_ok=True)
        for name in (*own_names(staging), ""):
            with suppress(OSError):
                (staging / name).rmdir()


def _make_writable(folder: Path) -> None:
    """Gives the owner write access. A read-only folder is a reason to restore, so it must not stop one."""
    if (mode := folder.stat().st_mode) & 0o700 != 0o700:
        folder.chmod(mode | 0o700)


def _move(source: Path, target: Path) -> None:
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _copy(source, target)
        source.unlink()


def _copy(source: Path, target: Path) -> None:
    """Copies a file and syncs it to disk, so that the source can go."""
    target.touch(mode=0o600)
    shutil.copyfile(source, target)
    with target.open("rb") as file:
        os.fsync(file.fileno())
    sync_folder(target.parent)


@contextmanager
def _opened(backup: Path) -> Iterator[ZipFile]:
    """Opens a backup. Reading a member checks it against its checksum."""
    try:
        with ZipFile(backup) as archive:
            if archive.comment != MARK or "system.db" not in archive.namelist():
                raise Invalid(f"{backup} is not a backup that this Emma can read.")
            yield archive
    except (BadZipFile, zlib.error, EOFError):
        raise Invalid(f"{backup} is damaged, or is not an Emma backup. Nothing was changed.") from None
