"""What the fault runs in scripts/faults/ found, each brought about directly."""

import json
import time
from pathlib import Path

import pytest

from emma.base.errors import EmmaError, StorageError
from emma.operator.archive import backup as archive
from emma.operator.operations.backups import BackupOperations
from tests.helpers import eventually, files_holding, later

FAMILY = {"via": "line", "chat": "family", "group": True}


@pytest.fixture
def backup(world, alice, bob, tmp_path):
    alice.say("/profile about keeps bees")
    world.admin("backups.create", path=str(tmp_path / "emma.zip"))
    return str(tmp_path / "emma.zip")


def public_link(person, text):
    return person.request("POST", "/v1/downloads", {"filename": "a.txt", "text": text, "mode": "public"}).json()["url"]


def damage(world, path):
    world.stop()
    path.write_bytes(b"junk" * 2000)
    world.start()


def test_the_draft_of_a_backup_that_was_cut_off_goes_at_the_next_start(world, alice, tmp_path, monkeypatch):
    with monkeypatch.context() as crashing:
        crashing.setattr(archive, "discard_draft", lambda folder: None)
        crashing.setattr(archive, "is_intact", lambda connection: False)
        with pytest.raises(EmmaError):
            world.admin("backups.create", path=str(tmp_path / "emma.zip"))
    assert list(tmp_path.rglob("draft.zip"))
    world.restart()
    assert not list(tmp_path.iterdir())


def test_a_persons_restore_that_was_cut_off_is_finished_at_the_next_start(world, alice, backup, monkeypatch):
    async def crash(*arguments):
        raise StorageError("Cut off")

    world.admin("data.erase", name="Alice")
    with monkeypatch.context() as crashing, pytest.raises(EmmaError, match="Cut off"):
        crashing.setattr(BackupOperations, "_register_restored", crash)
        world.admin("backups.restore_person", path=backup, name="Alice", overwrite=False)
    world.restart()
    assert "keeps bees" in world.admin("data.export", name="Alice")


@pytest.mark.parametrize("ending", ["erase", "restore"])
def test_public_links_go_with_a_damaged_home(world, alice, bob, backup, ending):
    hers, his = public_link(alice, "Jumble sale"), public_link(bob, "Boat for hire")
    damage(world, world.folder / "profiles" / alice.id / "state.db")
    if ending == "erase":
        world.admin("data.erase", name="Alice")
    else:
        world.admin("backups.restore_person", path=backup, name="Alice", overwrite=True)
    assert (world.http.get(hers).status_code, world.http.get(his).status_code) == (404, 200)
    assert not files_holding(world.folder, "Jumble")


def test_a_damaged_group_holds_up_no_export_erasure_or_restore(world, alice, bob, backup):
    bob.say("a picnic?", **FAMILY)
    damage(world, next(world.folder.glob("groups/*/state.db")))
    assert "damaged" in json.loads(world.admin("data.export", name="Alice"))["left_out"][0]["why"]
    with pytest.raises(EmmaError, match="erasure is unfinished"):
        world.admin("data.erase", name="Alice")
    assert not files_holding(world.folder, "keeps bees")
    world.admin("backups.restore_person", path=backup, name="Alice", overwrite=False)
    world.restart()
    assert "keeps bees" in world.admin("data.export", name="Alice")


def test_a_download_that_was_cut_off_is_listed_only_as_far_as_it_got(world, alice):
    def modes():
        return [file["mode"] for file in alice.request("GET", "/v1/downloads").json()["data"]]

    public_link(alice, "Jumble sale")
    assert modes() == ["public"]
    next(world.folder.glob("public/*")).unlink()
    assert modes() == ["private"]
    next(world.folder.glob("profiles/*/files/*")).unlink()
    assert modes() == []


@pytest.mark.parametrize("schedule", ["every 2h", "0 */2 * * *"])
def test_a_repeating_reminder_carries_on_after_the_clock_was_wrong(world, alice, monkeypatch, schedule):
    def job():
        return alice.request("GET", "/api/jobs").json()["jobs"][0]

    monkeypatch.setattr("emma.features.due_homes.CLOCK_CHECK", 0.01)
    alice.request("POST", "/api/jobs", {"name": "Water the fern", "schedule": schedule})
    with later(days=400):
        eventually(lambda: job()["last_status"] == "waiting")
        far_ahead = job()["next_run_at"]
    eventually(lambda: job()["next_run_at"] != far_ahead)
    with later(hours=2, minutes=1):
        eventually(lambda: job()["repeat"]["completed"] == 2)
        planned = job()["next_run_at"]
    # A small step back must not repeat the firing.
    with later(minutes=115):
        time.sleep(0.1)
        assert job()["next_run_at"] == planned


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"junk" * 2000)])
def test_without_its_system_database_emma_says_so_and_can_be_restored(world, alice, backup, run_emma, harm):
    world.stop()
    harm(world.folder / "system.db")
    assert "The system database is" in run_emma(world.folder, "people", "list", ok=False).stderr
    run_emma(world.folder, "restore", backup, "--overwrite")
    world.start()
    assert "keeps bees" in alice.say("hi")
