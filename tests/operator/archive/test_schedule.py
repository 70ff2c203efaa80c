"""Scheduled backups and their rotation."""

import asyncio
import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pyrage
import pytest

from emma.app.admin import open_admin
from emma.base.errors import EmmaError
from emma.base.settings import save_settings
from emma.operator.archive import backup, schedule
from emma.operator.client import operations
from emma.operator.operations import backups
from tests.helpers import eventually


@pytest.fixture
def clock(monkeypatch):
    """The wall clock alone jumps, as it does when a machine wakes."""
    clock, real = SimpleNamespace(hours=0), time.time
    monkeypatch.setattr(time, "time", lambda: real() + clock.hours * 3600)
    return clock


@pytest.fixture
def disk(world, alice, tmp_path):
    world.admin("backups.set_schedule", values={"folder": str(tmp_path / "disk"), "keep": "2"})
    return tmp_path / "disk"


@pytest.fixture
def back_up(world, disk, clock):
    def next_days_backup():
        clock.hours += 24
        return Path(world.admin("backups.add_to_rotation")["path"])

    return next_days_backup


@pytest.fixture
def looks(world, monkeypatch):
    """Has the daemon look often, and returns a function that waits until it has looked again."""
    count, look = [0], backups.BackupOperations._back_up_if_due

    async def counted(*arguments):
        await look(*arguments)
        count[0] += 1

    def wait():
        seen = count[0]
        eventually(lambda: count[0] > seen + 2)

    monkeypatch.setattr(backups, "LOOK_EVERY", 0.01)
    monkeypatch.setattr(backups.BackupOperations, "_back_up_if_due", counted)
    world.restart()
    return wait


def finding(world):
    with open_admin(world.folder) as admin:
        (found,) = [one for one in admin.stream(operations.doctor.examine) if one["check"] == "backups"]
    return found["status"], found["detail"]


def test_from_off_to_an_encrypted_backup_that_restores_and_back(world, alice, run_emma, tmp_path):
    assert finding(world)[0] == "note"
    key = pyrage.x25519.Identity.generate()
    (tmp_path / "key").write_text(str(key))
    assert "outside" in run_emma(world.folder, "backups", "schedule", world.folder / "in", ok=False).stderr
    run_emma(world.folder, "backups", "schedule", tmp_path / "disk", "--to", key.to_public())
    status = json.loads(run_emma(world.folder, "backups", "status", "--json").stdout)
    (file,) = (tmp_path / "disk").iterdir()
    assert (status["state"], status["encrypted"], status["backups"][0]["name"]) == ("ok", True, file.name)
    assert finding(world)[0] == "ok"
    run_emma(tmp_path / "new", "restore", file, "--identity", tmp_path / "key")
    assert file.name in run_emma(tmp_path / "new", "backups", "status").stdout  # So rotation goes on after a restore
    run_emma(world.folder, "backups", "off")
    assert world.admin("backups.status")["state"] == "off" and file.exists()


def test_the_daemon_makes_one_a_day_and_one_after_a_long_sleep(world, disk, clock, looks):
    looks()
    (first,) = disk.iterdir()
    clock.hours = 23
    world.restart()
    looks()
    assert list(disk.iterdir()) == [first]
    clock.hours = 24 * 30
    looks()
    assert len(list(disk.iterdir())) == 2 and first.exists()
    assert world.admin("backups.status")["state"] == "ok"


def test_an_unplugged_disk_is_reported_and_tried_again(world, disk, clock, looks):
    looks()
    disk.rename(away := disk.with_name("away"))
    clock.hours = 25
    looks()
    assert finding(world)[0] == "fail" and "connected" in finding(world)[1] and not disk.exists()
    away.rename(disk)
    clock.hours = 26.1
    looks()
    assert finding(world)[0] == "ok" and len(list(disk.iterdir())) == 2


def test_the_doctor_fails_on_an_old_or_missing_backup(world, back_up, clock):
    file = back_up()
    clock.hours += 47
    assert finding(world)[0] == "ok"
    clock.hours += 2
    assert finding(world)[0] == "fail"
    clock.hours -= 48
    file.unlink()
    assert finding(world)[0] == "fail"


def test_rotation_removes_only_this_installs_own(world, start_world, disk, back_up):
    first, other_install = back_up(), start_world(EMMA_BACKUP_FOLDER=str(disk))
    eventually(lambda: other_install.admin("backups.status")["state"] == "ok")
    for name in ("emma-2020-01-01-000000Z-0123abcd.zip", f"{first.stem} copy.zip", "taxes.pdf"):
        shutil.copy(first, disk / name)
    (disk / f"{first.name}.age").symlink_to(disk / "taxes.pdf")
    others = set(disk.iterdir()) - {first}
    made = [back_up() for _ in range(3)]
    assert len(others) == 5 and set(disk.iterdir()) == others | set(made[1:])


def test_a_backup_from_a_wrong_clock_neither_stays_for_ever_nor_stops_the_rest(disk, back_up, clock, looks):
    clock.hours = 24 * 365
    looks()
    clock.hours = 1
    looks()
    for _ in range(2):
        clock.hours += 25
        looks()
    today = time.strftime("emma-%F-%H%M%SZ", time.gmtime(time.time()))
    assert len(names := [file.name for file in disk.iterdir()]) == 2 and max(names)[: len(today)] <= today


def test_a_damaged_home_does_not_rotate_its_last_good_copy_away(world, alice, disk, back_up):
    good = back_up()
    world.stop()
    (world.folder / "profiles" / alice.id / "state.db").write_bytes(b"damaged" * 1000)
    world.start()
    partial = [back_up() for _ in range(3)]
    assert set(disk.iterdir()) == {good, *partial[1:]} and finding(world)[0] == "fail"
    world.admin("backups.restore_person", path=str(good), name="Alice", overwrite=True)
    assert {back_up(), partial[2]} == set(disk.iterdir()) and finding(world)[0] == "ok"


def test_an_erased_person_is_reported_until_they_have_rotated_out(world, back_up, clock):
    before = back_up()
    world.admin("data.erase", name="Alice")
    back_up()
    status, detail = finding(world)
    assert status == "note" and before.name in detail
    back_up()
    assert finding(world)[0] == "ok" and not before.exists()


def test_a_full_disk_costs_no_earlier_backup(world, disk, back_up, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    earlier = {back_up(), back_up()}
    for module, name, fault, said in [
        (schedule.shutil, "disk_usage", lambda path: SimpleNamespace(free=50_000_000), "has 50 MB free"),
        (backup.Backup, "_add", full, "No space left"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(EmmaError, match=said):
            patch.setattr(module, name, fault)
            back_up()
        assert set(disk.iterdir()) == earlier and said in finding(world)[1]


def test_stopping_undoes_a_backup_and_the_next_start_makes_it(world, disk, monkeypatch):
    async def until_stopping(*arguments):
        reached.append(True)
        await world._stop.wait()
        await asyncio.sleep(0.05)

    reached = []
    with monkeypatch.context() as patch:
        patch.setattr(backup.Backup, "add_files", until_stopping)
        world.restart()
        eventually(lambda: reached)
        world.stop()
    assert list(disk.iterdir()) == []
    world.start()
    eventually(lambda: world.admin("backups.status")["state"] == "ok")


def test_a_wrong_setting_is_named(world, run_emma):
    save_settings(world.folder, {"EMMA_BACKUP_KEEP": "0"})
    assert finding(world)[0] == "fail" and "EMMA_BACKUP_KEEP" in finding(world)[1]
    assert "EMMA_BACKUP_KEEP" in run_emma(world.folder, "serve", ok=False).stderr
