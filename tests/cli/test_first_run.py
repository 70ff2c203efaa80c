"""`scripts/run` from nothing to a chat, and `emma init` after the first person has gone."""

import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from emma.app.selftest.world import PORTS, free_ports
from tests.terminal import ROOT, Terminal


@pytest.fixture
def run(tmp_path):
    """The real script, in a checkout whose install is done."""
    (tmp_path / "scripts").mkdir()
    for name in ("scripts/run", "scripts/environment.sh", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/emma").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m emma "$@"\n')
    (tmp_path / ".venv/bin/emma").chmod(0o755)
    stamp = "cat pyproject.toml constraints.txt | cksum > .venv/installed-emma"
    subprocess.run(stamp, shell=True, cwd=tmp_path, check=True)
    return tmp_path / "scripts/run"


@pytest.fixture
def settings(tmp_path):
    ports = {f"EMMA_{name.upper()}_PORT": str(port) for name, port in zip(PORTS, free_ports(4), strict=True)}
    offline = {"EMMA_EMBEDDING": "off", "EMMA_TRANSCRIPTION": "off"}
    return ports | offline | {"EMMA_HOME": str(tmp_path / "data"), "LOGNAME": "mei", "PYTHONPATH": str(ROOT)}


def test_in_a_terminal_it_connects_a_model_and_prints_one_link(run, settings, world, model, run_emma):
    server = f"http://127.0.0.1:{model.runner.addresses[0][1]}"
    model.behave = lambda body: "Hello from the model."
    with Terminal(run, **settings) as terminal:
        terminal.answer(r"Connect one now\? \[Y/n\]", "")
        terminal.answer("address .*: ", server.removeprefix("http://"))
        terminal.expect("starts with http")
        terminal.answer(r"Try again\? \[Y/n\]", "y")
        terminal.answer("address .*: ", server)
        terminal.expect("Emma is running")
        terminal.expect("gives another")
        running = terminal.screen.partition("Emma is running")[2]
        (link,) = re.findall(r"http\S+", running)
        assert "No model" not in running and "restart" not in terminal.screen
        with httpx.Client(trust_env=False, follow_redirects=True) as browser:
            form = dict(re.findall(r'name="(\w+)" value="([^"]*)"', browser.get(link).text))
            page = browser.post(link, data=form, headers={"Origin": link.partition("/login")[0]})
            assert page.is_success and page.url.path.startswith("/me") and "mei" in page.text
        assert "Hello from the model." in run_emma(settings["EMMA_HOME"], "chat", "hi").stdout
        terminal.type("\x03")
        assert terminal.process.wait(60) == 0
    with Terminal(run, **settings) as again:
        assert again.expect(r"http\S+\s") != link and "?" not in again.screen


def test_with_the_model_declined_it_serves_all_the_same(run, settings):
    with Terminal(run, **settings) as terminal:
        terminal.answer(r"Connect one now\?", "n")
        terminal.expect("No model is set")
        terminal.expect("/login/")


def test_without_a_terminal_it_asks_nothing_and_prints_no_link(run, settings):
    # Its input stays open and silent, so a question would wait for ever.
    with subprocess.Popen(run, env=os.environ | settings, stdin=-1, stderr=-1, text=True) as process:
        said = ""
        try:
            while "emma console" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
        finally:
            process.terminate()
        said += process.stderr.read()
    assert "Emma is running" in said and "?" not in said and "/login/" not in said


def test_init_mends_the_chat_once_its_person_is_erased(start_world, run_emma):
    world = start_world(EMMA_MODEL_URL="")

    def emma(*arguments, ok=True):
        return run_emma(world.folder, *arguments, ok=ok, LOGNAME="mei")

    emma("init")
    world.add_person("Bob")
    assert emma("init").stderr == ""
    assert "`emma init` mends" in emma("people", "erase", "mei", "--yes").stderr
    emma("chat", "/help", ok=False)
    assert "Added you as mei" in emma("init").stderr
    emma("chat", "/remember my bus is number 31")
    assert "number 31" in world.admin("data.export", name="mei")


def test_init_opens_no_home_by_its_name_unless_told(start_world, run_emma):
    world = start_world(EMMA_MODEL_URL="")
    run_emma(world.folder, "init", LOGNAME="mei")
    world.admin("data.erase", name="mei")
    world.admin("people.add", names=["Mei"])
    assert "--person" in run_emma(world.folder, "init", LOGNAME="mei").stderr
    assert world.admin("keys.listing") == []
    run_emma(world.folder, "init", "--person", "Mei")
    run_emma(world.folder, "chat", "/help")


def test_init_gives_the_first_person_the_name_that_it_is_told(run_emma, tmp_path):
    run_emma(tmp_path, "init", "--person", "Ivar")
    assert "Ivar" in run_emma(tmp_path, "chat", "/whoami").stdout
    assert "Nobody is called" in run_emma(tmp_path, "init", "--person", "Iver", ok=False).stderr
