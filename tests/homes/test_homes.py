"""Each person's files: stamped, versioned, never made by opening, and open only a few at a time."""

import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from emma.homes import pool
from emma.homes.schemas import STATE


def home(world, person):
    return world.folder / "profiles" / person.id


def test_each_person_has_two_files_of_their_own_that_nobody_else_can_read(world, alice, bob):
    for person in (alice, bob):
        assert {path.name for path in home(world, person).iterdir()} == {"state.db", "response_store.db", "files"}
    for path in (world.folder, home(world, alice), home(world, alice) / "state.db", world.folder / "admin.sock"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path, other: path.unlink(), "missing"),
        (lambda path, other: path.write_bytes(b"junk" * 2000), "damaged"),
        (lambda path, other: path.write_bytes(b""), "empty"),
        (lambda path, other: shutil.copy(other, path), "another owner"),
    ],
)
def test_a_harmed_home_fails_its_owner_alone_and_recovers_when_mended(world, alice, bob, tmp_path, harm, cause):
    alice.say("/profile about keeps bees")
    world.stop()
    path = home(world, alice) / "state.db"
    shutil.copy(path, tmp_path / "good")
    harm(path, home(world, bob) / "state.db")
    existed = path.exists()
    world.start()
    failed = alice.complete("hi")
    assert failed.status_code == 503 and cause in failed.text and str(world.folder) not in failed.text
    assert path.exists() == existed
    assert bob.say("hi")
    shutil.copy(tmp_path / "good", path)
    assert "keeps bees" in alice.say("hi")


def test_a_home_removed_while_open_does_not_swallow_writes(world, alice):
    alice.say("hi")
    shutil.rmtree(home(world, alice))
    assert alice.complete("hi").status_code == 503


def test_a_file_from_a_newer_emma_stays_closed(world, alice):
    with closing(sqlite3.connect(home(world, alice) / "state.db")) as connection, connection:
        connection.execute("UPDATE stamp SET version = 999")
    assert "newer Emma" in alice.complete("hi").text


def test_a_migration_that_fails_resumes_where_it_stopped(tmp_path):
    def add_table(name):
        return lambda tx: tx.execute(f"CREATE TABLE {name} (x)")

    def crash(tx):
        add_table("second")(tx)
        raise KeyboardInterrupt

    def admit(*more):
        with closing(sqlite3.connect(tmp_path / "state.db", isolation_level=None)) as connection:
            replace(STATE, migrations=[*STATE.migrations, *more]).admit(connection, "owner")
            return connection.execute("SELECT version FROM stamp").fetchone()[0]

    STATE.create(tmp_path / "state.db", "owner")
    with pytest.raises(KeyboardInterrupt):
        admit(add_table("first"), crash)
    assert admit(add_table("first"), add_table("second")) == STATE.version + 2


def test_more_people_than_the_cache_holds_are_all_served(start_world, monkeypatch):
    monkeypatch.setattr(pool, "MOST_OPEN_FILES", 3)
    world = start_world()
    people = [world.add_person(f"Person {number}") for number in range(10)]

    def talk(person):
        person.say(f"/profile about <{person.id}>")
        return all(person.id in person.say("hi") for _ in range(5))

    with ThreadPoolExecutor(10) as threads:
        assert all(threads.map(talk, people))
    opened = [file.path for file in psutil.Process().open_files() if file.path.startswith(str(world.folder))]
    assert 1 <= sum(path.endswith("state.db") for path in opened) <= 3
