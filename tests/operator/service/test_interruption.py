"""SIGTERM, Ctrl-C and SIGKILL during an admin operation, in real processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from emma.app.admin import open_admin
from emma.app.selftest.model import Reply
from emma.base.errors import EmmaError
from tests.helpers import eventually

ROOT = Path(__file__).parents[3]
STOPS = [
    pytest.param(True, "daemon", signal.SIGTERM, id="the daemon gets SIGTERM"),
    pytest.param(True, "command", signal.SIGINT, id="Ctrl-C with the daemon up"),
    pytest.param(False, "command", signal.SIGTERM, id="SIGTERM with the daemon down"),
    pytest.param(False, "command", signal.SIGINT, id="Ctrl-C with the daemon down"),
]


class Processes:
    """On the folder of a stopped world, whose model still answers."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.daemon = None

    def start(self, *arguments):
        environment = {**os.environ, "EMMA_HOME": str(self.folder), "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "emma", *map(str, arguments)]
        self.started.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
        return self.started[-1]

    def serve(self):
        self.daemon = self.start("serve")
        assert "Emma is running" in self.daemon.stderr.readline()

    def interrupt(self, arguments, under_way, daemon_is_up, whom, number):
        """Returns what the command said. It must have failed, and a daemon that was told to must have ended."""
        if daemon_is_up:
            self.serve()
        command = self.start(*arguments)
        eventually(under_way, timeout=60)
        (self.daemon if whom == "daemon" else command).send_signal(number)
        said = command.communicate(timeout=60)[1]
        if whom == "daemon":
            assert self.daemon.wait(timeout=60) == 0
        assert command.returncode == 1, said
        return said

    def homes(self):
        return {path.name for path in self.folder.glob("profiles/*")}


@pytest.fixture
def emma(world, alice):
    world.stop()
    yield (processes := Processes(world.folder))
    for process in processes.started:
        process.kill()
        process.communicate()


@pytest.fixture
def table(tmp_path):
    (tmp_path / "people.csv").write_text("name\n" + "".join(f"Person {number}\n" for number in range(5000)))
    return tmp_path / "people.csv"


@pytest.mark.parametrize(("up", "whom", "number"), STOPS)
def test_an_import_is_undone(emma, alice, table, up, whom, number):
    said = emma.interrupt(("people", "import", table), lambda: len(emma.homes()) > 5, up, whom, number)
    assert "this was not done" in said
    assert emma.homes() == {alice.id}


@pytest.mark.parametrize(("up", "whom", "number"), [STOPS[0], STOPS[2]])
def test_a_backup_is_undone_and_the_earlier_one_stays(emma, world, tmp_path, up, whom, number):
    world.admin("people.add", names=[f"Person {number}" for number in range(150)])
    (target := tmp_path / "b.zip").write_text("earlier")
    said = emma.interrupt(("backup", target, "--overwrite"), lambda: list(tmp_path.glob(".emma*")), up, whom, number)
    assert "this was not done" in said
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("up", "whom", "number"), [STOPS[0], STOPS[3]])
def test_nobody_waits_for_a_model_that_is_judging_a_document(emma, world, tmp_path, up, whom, number):
    world.model.will(Reply("INTERNAL", gate=threading.Event()))
    (tmp_path / "bins.md").write_text("The bins go out on Tuesdays.")
    said = emma.interrupt(("knowledge", "add", tmp_path), lambda: world.model.requests, up, whom, number)
    assert "this was not done" in said
    assert world.admin("knowledge.listing") == []


def test_a_turn_in_the_terminal_is_finished_and_an_idle_command_is_told(emma, world, alice):
    world.model.will(Reply("Finished after all", gate=(gate := threading.Event())))
    emma.serve()
    with open_admin(world.folder) as idle:
        idle.call("people.listing")
        chat = emma.start("chat", "--key", alice.key, "Take your time")
        eventually(lambda: world.model.requests, timeout=60)
        emma.daemon.terminate()
        eventually(lambda: not (world.folder / "admin.sock").exists())
        gate.set()
        assert (chat.wait(timeout=60), emma.daemon.wait(timeout=60)) == (0, 0)
        with pytest.raises(EmmaError, match="this was not done"):
            idle.call("people.add", names=["Bob"])
    assert "Finished after all" in world.admin("data.export", name="Alice")


def test_the_homes_of_a_killed_import_are_gone_at_the_next_start(emma, alice, table, run_emma):
    command = emma.start("people", "import", table)
    eventually(lambda: len(emma.homes()) > 5, timeout=60)
    command.kill()
    command.wait()
    run_emma(emma.folder, "doctor")
    assert emma.homes() == {alice.id}


@pytest.mark.parametrize("holds", ["a note", "a file", "damage"])
def test_a_home_of_nobodys_that_may_hold_something_is_kept_and_reported(world, run_emma, tmp_path, holds):
    world.admin("people.add", names=["Bob"])
    world.stop()
    shutil.copy(world.folder / "system.db", tmp_path)
    world.start()
    alice = world.add_person("Alice")
    if holds == "a note":
        alice.say("/remember quince")
    world.stop()
    home = world.folder / "profiles" / alice.id
    if holds != "a note":
        (home / ("state.db" if holds == "damage" else "files/letter")).write_text("quince" * 100)
    shutil.copy(tmp_path / "system.db", world.folder)

    findings = json.loads(run_emma(world.folder, "doctor", "--json", ok=False).stdout)
    assert [(row["check"], alice.id in row["detail"]) for row in findings if row["status"] == "fail"] == [
        ("homes", True)
    ]
    assert (home / "state.db").exists()
