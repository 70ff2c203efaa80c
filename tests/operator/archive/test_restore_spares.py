"""A restore removes and writes only Emma's own files."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from emma.operator.archive import restore
from emma.operator.archive.layout import own_names

BACKUP = Path(__file__).parents[2] / "homes" / "released" / "backup.zip"
STRANGERS = (
    "thesis.txt",
    "photos/cat.jpg",
    "shared/recipes.txt",
    "public/index.html",
    "profiles/firefox/prefs.js",
    "groups/list.txt",
    "logs/boiler.log",
)


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def survive(folder, *names):
    return all((folder / name).is_file() and (folder / name).read_text() == name for name in names)


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_whatever_else_is_in_the_folder_stays(world, run_emma, tmp_path, flags):
    plant(tmp_path, *STRANGERS)
    (tmp_path / ".backup-draft").symlink_to(tmp_path / "photos")
    shutil.copy(BACKUP, tmp_path / "monday.zip")
    assert "Restored 3 people" in run_emma(tmp_path, "restore", tmp_path / "monday.zip", *flags).stderr
    assert survive(tmp_path, *STRANGERS)
    assert (tmp_path / "monday.zip").read_bytes() == BACKUP.read_bytes()
    assert (
        "Only you can read"
        in run_emma(tmp_path, "doctor", EMMA_MODEL_URL=world.services.models.default.client.settings.url).stdout
    )


@pytest.mark.parametrize("whose", [(), ("--person", "Alice")])
def test_newer_data_goes_and_a_strangers_files_do_not(world, alice, run_emma, tmp_path, whose):
    plant(world.folder, *(strangers := (*STRANGERS, f"profiles/{alice.id}/todo.txt")))
    run_emma(world.folder, "backup", tmp_path / "b.zip")
    assert not set(strangers) & set(ZipFile(tmp_path / "b.zip").namelist())
    alice.request("POST", "/v1/downloads", {"filename": "a", "text": "quince", "mode": "public"})
    bob = world.add_person("Bob")
    world.stop()
    run_emma(world.folder, "restore", tmp_path / "b.zip", "--overwrite", *whose)
    assert survive(world.folder, *strangers)
    assert not list(world.folder.glob("profiles/*/files/*"))
    assert [path.name for path in (world.folder / "public").iterdir()] == ["index.html"]
    assert (world.folder / "profiles" / bob.id).exists() == bool(whose)


@pytest.mark.parametrize(
    "name", ["public", "system.db/notes.txt", ".restore/notes.txt", ".restore-unpacking/notes.txt"]
)
def test_something_else_under_one_of_emmas_names_stops_the_restore(run_emma, tmp_path, name):
    plant(tmp_path, name)
    assert "in the way" in run_emma(tmp_path, "restore", BACKUP, "--overwrite", ok=False).stderr
    assert survive(tmp_path, name)
    assert not list(own_names(tmp_path))


def test_another_programs_database_is_not_replaced(run_emma, tmp_path):
    with closing(sqlite3.connect(tmp_path / "system.db")) as other:
        other.execute("CREATE TABLE invoices (amount)")
    before = (tmp_path / "system.db").read_bytes()
    run_emma(tmp_path, "restore", BACKUP, ok=False)
    assert "in the way" in run_emma(tmp_path, "restore", BACKUP, "--overwrite", ok=False).stderr
    assert (tmp_path / "system.db").read_bytes() == before


def test_a_linked_folder_and_settings_written_by_hand_are_kept(run_emma, tmp_path):
    folder, disk = tmp_path / "data", tmp_path / "disk"
    plant(disk, "thesis.txt")
    folder.mkdir()
    (folder / "profiles").symlink_to(disk)
    (folder / "emma.env").write_text("EMMA_MODEL_KEY=only-copy\n")
    assert "emma.env.before-restore-1" in run_emma(folder, "restore", BACKUP).stderr
    run_emma(folder, "restore", BACKUP, "--overwrite")
    assert [path.read_text() for path in folder.glob("emma.env.*")] == ["EMMA_MODEL_KEY=only-copy\n"]
    assert survive(disk, "thesis.txt")
    assert len(list(disk.glob("*/state.db"))) == 3


def test_members_that_are_not_emmas_are_never_unpacked(run_emma, tmp_path):
    folder = tmp_path / "data"
    plant(folder, *STRANGERS)
    with ZipFile(shutil.copy(BACKUP, tmp_path / "b.zip"), "a") as archive:
        for name in ("thesis.txt", "../outside.txt", str(tmp_path / "absolute.txt"), "public/../photos/cat.jpg"):
            archive.writestr(name, "from the zip")
    assert "left in the backup: 4" in run_emma(folder, "restore", tmp_path / "b.zip").stderr
    assert survive(folder, *STRANGERS)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes() == b"from the zip"]


@pytest.mark.parametrize("alone", [False, True])
def test_a_restore_cut_off_at_any_step_is_finished_at_the_next_start(tmp_path, monkeypatch, alone):
    def contents(folder):
        return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    def restore_cut_off_after(steps):
        plant(folder := tmp_path / str(steps), *STRANGERS)
        ZipFile(BACKUP).extractall(folder)
        person = restore.person_in(BACKUP, folder, "Mei")
        plant(
            folder, *(f"profiles/{person['id']}/{name}" for name in ("state.db", "state.db-wal", "files/" + "a" * 16))
        )
        restore.unpack(BACKUP, folder, person if alone else None)
        (folder / restore.UNPACKING).rename(folder / restore.COMMITTED)
        left = iter(range(steps))

        def counted(change):
            def step(*arguments):
                if next(left, None) is None:
                    raise SystemExit
                return change(*arguments)

            return step

        with monkeypatch.context() as patch:
            for name in ("rename", "unlink", "rmdir"):
                patch.setattr(os, name, counted(getattr(os, name)))
            try:
                restore.finish(folder)
                was_cut_off = False
            except SystemExit:
                was_cut_off = True
        restore.finish(folder)
        return was_cut_off, contents(folder)

    monkeypatch.setattr(os, "sync", lambda: None)
    _, whole = restore_cut_off_after(1000)
    steps = 0
    while (outcome := restore_cut_off_after(steps))[0]:
        assert outcome[1] == whole, steps
        steps += 1
    assert steps > 10
