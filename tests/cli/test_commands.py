"""The command line, with the daemon up and down."""

import json
import socket
import sqlite3
from contextlib import closing

import pytest

from emma.app.selftest.world import free_ports


@pytest.fixture(params=["up", "down"])
def folder(request, tmp_path, start_world):
    return start_world().folder if request.param == "up" else tmp_path / ("deep" * 30) / "emma"


def test_people_and_keys(folder, run_emma):
    ids = run_emma(folder, "people", "add", "Mei", "Åse Berg").stdout.split()
    assert "already called" in run_emma(folder, "people", "add", "Kai", "mei", ok=False).stderr
    run_emma(folder, "people", "bind", "mei", "email", "Mei@Example.com")
    people = json.loads(run_emma(folder, "people", "list", "--json").stdout)
    assert [person["id"] for person in people] == ids
    assert people[0]["bindings"][0]["subject"] == "mei@example.com"
    assert sorted(path.name for path in (folder / "profiles").iterdir()) == sorted(ids)
    (key,) = run_emma(folder, "keys", "add", "Mei", "--clearance", "open").stdout.split()
    assert "You are Mei, on api, with `open`" in run_emma(folder, "chat", "/whoami", EMMA_KEY=key).stdout
    assert key not in run_emma(folder, "keys", "list").stdout


def test_a_first_run_needs_no_model(tmp_path, run_emma):
    replies = run_emma(tmp_path, "chat", input="/remember my bus is number 31\nwhich bus do I take?\n").stdout
    assert "number 31" in replies.partition("From your notes")[2]
    assert "No model is set" in replies and "EMMA_MODEL_URL" in replies


def test_chat_takes_nobody_for_granted(world, alice, run_emma):
    assert "EMMA_KEY" in run_emma(world.folder, "chat", "hi", ok=False).stderr


def test_commands_that_reach_the_daemon_import_no_server(world, run_emma):
    for arguments in (["--help"], ["people", "list"], ["knowledge", "list"], ["doctor"]):
        imported = run_emma(world.folder, *arguments, PYTHONPROFILEIMPORTTIME="1").stderr
        assert "emma.cli.main" in imported
        assert not [name for name in ("fastapi", "sqlalchemy", "httpx") if f" {name}\n" in imported]


@pytest.mark.parametrize(
    ("name", "value"),
    [("EMMA_API_PORT", "eighty"), ("EMMA_MODEL_URL", "http://127.0.0.1:1"), ("EMMA_PUBLIC_PORT", "8642")],
)
def test_a_wrong_setting_stops_start_up_with_one_line(tmp_path, run_emma, name, value):
    (line,) = run_emma(tmp_path, "serve", ok=False, **{name: value}).stderr.splitlines()
    assert name in line


def test_a_busy_port_stops_start_up_with_one_line(tmp_path, run_emma):
    names = ("EMMA_API_PORT", "EMMA_OPENWEBUI_PORT", "EMMA_PUBLIC_PORT", "EMMA_CONSOLE_PORT")
    ports = dict(zip(names, map(str, free_ports(4)), strict=True))
    with socket.create_server(("127.0.0.1", int(ports["EMMA_OPENWEBUI_PORT"]))):
        (line,) = run_emma(tmp_path, "serve", ok=False, **ports).stderr.splitlines()
    assert "in use. Change EMMA_OPENWEBUI_PORT" in line


def test_connect_prints_what_open_webui_needs(world, alice, run_emma):
    settings = dict(line.split("=", 1) for line in run_emma(world.folder, "connect", "openwebui").stdout.splitlines())
    key = {"Authorization": f"Bearer {settings['OPENAI_API_KEY']}"}
    assert world.http.get(settings["OPENAI_API_BASE_URL"] + "/models", headers=key).status_code == 200


def test_rules_change_with_history_revert_and_an_audit_entry(world, alice, run_emma, tmp_path):
    shipped = run_emma(world.folder, "rules", "show").stdout.strip()
    (tmp_path / "rules.md").write_bytes(b"\xef\xbb\xbfAnswer in rhyme.\r\n")
    assert run_emma(world.folder, "rules", "set", tmp_path / "rules.md").stdout == "2\n"
    assert alice.say("hi").startswith("Answer in rhyme.\n\nSecurity rules")
    world.restart()
    assert alice.say("hi").startswith("Answer in rhyme.")
    assert run_emma(world.folder, "rules", "revert", "1").stdout == "3\n"
    assert alice.say("hi").startswith(shipped)
    assert len(json.loads(run_emma(world.folder, "rules", "history", "--json").stdout)) == 3
    actions = [entry["action"] for entry in json.loads(run_emma(world.folder, "audit", "--json").stdout)]
    assert actions[-2:] == ["rules.set", "rules.revert"]


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE audit SET actor = 'x' WHERE number = 2",
        "DELETE FROM audit WHERE number = 2",
        "DELETE FROM audit WHERE number > 5",
    ],
)
def test_the_audit_chain_shows_tampering(world, alice, run_emma, tampering):
    assert "intact" in run_emma(world.folder, "audit", "--verify").stdout
    with closing(sqlite3.connect(world.folder / "system.db")) as system, system:
        system.execute(tampering)
    assert "broken" in run_emma(world.folder, "audit", "--verify", ok=False).stderr


def test_the_doctor_says_how_to_mend_each_finding(world, alice, run_emma, tmp_path):
    def failures(folder, **environment):
        findings = json.loads(run_emma(folder, "doctor", "--json", ok=False, **environment).stdout)
        return {finding["check"]: finding["detail"] for finding in findings if finding["status"] == "fail"}

    run_emma(world.folder, "doctor")
    (world.folder / "emma.env").chmod(0o644)
    assert "chmod -R go=" in failures(world.folder)["permissions"]
    assert "EMMA_API_PORT" in failures(tmp_path, EMMA_API_PORT="x")["settings"]
    nothing_there = f"http://127.0.0.1:{free_ports(1)[0]}/v1"
    assert nothing_there in failures(tmp_path, EMMA_MODEL_URL=nothing_there)["model"]
