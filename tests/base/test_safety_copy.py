"""A database is copied before it is migrated, and the copy goes when that has succeeded."""

import asyncio
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData

from emma.base.db import Database, Schema
from emma.base.errors import StorageError

FIRST = Schema("test", MetaData(), ["CREATE TABLE notes (text)", "INSERT INTO notes VALUES ('bees')"])
STEPS = [lambda tx: tx.execute("UPDATE notes SET text = text || ' and goats'"), lambda tx: tx.execute("SELECT 1")]


def read(path, steps):
    async def opened():
        database = Database(path, Schema("test", MetaData(), migrations=steps), "owner")
        try:
            return await database.read(lambda tx: tx.row("SELECT text FROM notes")[0])
        finally:
            await database.close()

    return asyncio.run(opened())


def die(*arguments, **options):
    os.kill(os.getpid(), signal.SIGKILL)


def in_a_process(path, fault):
    root = Path(__file__).parents[2]
    command = [sys.executable, __file__, path, fault]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(root)}, capture_output=True, text=True)


def copy_of(path):
    with closing(sqlite3.connect(f"file:{path}.before-upgrade?immutable=1", uri=True)) as copy:
        return copy.execute("SELECT version, text FROM stamp, notes").fetchone()


@pytest.fixture
def path(tmp_path):
    FIRST.create(tmp_path / "state.db", "owner")
    return tmp_path / "state.db"


def test_a_failed_migration_leaves_a_private_copy_that_the_earlier_version_opens(path):
    broken = [STEPS[0], lambda tx: tx.execute("DROP TABLE absent")]
    for _ in range(2):  # The second try starts halfway, and must not copy that.
        with pytest.raises(StorageError, match="could not be upgraded"):
            read(path, broken)
        assert copy_of(path) == (1, "bees")
    copy = Path(f"{path}.before-upgrade")
    assert copy.stat().st_mode & 0o077 == 0
    copy.rename(path)
    assert read(path, []) == "bees"


def test_a_copy_that_use_has_outdated_is_made_again(path):
    for text in ("bees", "wasps"):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE notes SET text = ?", [text])
        with pytest.raises(StorageError):
            read(path, [lambda tx: 1 / 0])
        assert copy_of(path) == (1, text)


@pytest.mark.parametrize("moment", ["copying", "between steps", "after the last step"])
def test_after_a_kill_the_next_opening_finishes_and_leaves_no_copy(path, moment):
    assert in_a_process(path, moment).returncode == -signal.SIGKILL
    assert list(path.parent.glob("*before-upgrade*"))
    if moment != "copying":
        assert copy_of(path) == (1, "bees")
    assert read(path, STEPS) == "bees and goats"
    assert list(path.parent.iterdir()) == [path]


def test_with_no_room_for_the_copy_nothing_is_migrated(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE filler AS SELECT zeroblob(500000)")
    assert "disk may be full" in in_a_process(path, "no room").stderr
    assert read(path, []) == "bees"
    assert list(path.parent.iterdir()) == [path]


if __name__ == "__main__":
    file, fault = sys.argv[1:]
    if fault == "copying":
        os.fsync = die
    elif fault == "between steps":
        STEPS[1] = die
    elif fault == "after the last step":
        unlink = Path.unlink
        Path.unlink = lambda path, **options: (die if path.suffix == ".before-upgrade" else unlink)(path, **options)
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    read(Path(file), STEPS)
