"""What each Emma since 0.1 has stored opens whole. `scripts/released_data.py` recorded it."""

# ruff: noqa: F811

import json
from pathlib import Path

import pytest

from emma.app.selftest.person import Person
from emma.operator.archive.encryption import decrypt
from tests.helpers import eventually
from tests.homes.test_released import check_everything, check_reads, stack, start, telegram, unpack  # noqa: F401
from tests.web.visitors import Visitor

CLUB = {"via": "line", "chat": "club", "group": True}


@pytest.fixture(params=sorted((Path(__file__).parent / "frozen").iterdir()), ids=lambda path: path.name)
def frozen(request):
    return request.param


@pytest.fixture
def then(frozen):
    return json.loads((frozen / "answers.json").read_text())


def people(world, then):
    world.gateway_key = then["gateway_key"]
    return [Person(world, name, **fields) for name, fields in then["people"].items()]


def check_what_came_after_the_first_release(world, then):
    (mei, ola), model = people(world, then), world.model
    assert "Wax the skis" in ola.say("/reminders")
    for question, kept in (("How is the boiler reset?", "red lever"), ("Where is the spare key?", "gnome")):
        ola.say(question)
        assert kept in model.last_prompt
    assert all(item in ola.say("/list", **CLUB) for item in ("cones", "rhubarb"))
    ola.say("Where is the pitch?", **CLUB)
    assert "Voldsløkka" in model.last_prompt
    world.admin("people.add", names=["Noor"])
    noor = Person(world, "Noor", {}, key=world.admin("keys.add", names=["Noor"])[0])
    assert "now in family" in noor.say(f"/spaces join {then['space_code']}")

    mei.say("When is the deposit returned?", headers={"X-Hermes-Session-Id": "lease"})
    assert "fourteen days" in model.last_prompt
    assert "Undone" in mei.say("/undo", chat="choices")
    assert mei.request("GET", "/v1/tools").json()["data"][0]["connected"]
    world.restart(EMMA_PUBLIC_URL="")
    assert all(calendar in Visitor.by_chat(mei).read("tools") for calendar in ("family", "Home"))


def test_everything_comes_back_from_a_backup_for_a_key(frozen, then, start, telegram, run_emma, tmp_path):
    (key := tmp_path / "key").write_text(then["backup_key"])
    run_emma(folder := tmp_path / "data", "restore", frozen / "for-a-key.zip.age", "--identity", key)
    world = start(folder)
    world.admin("models.remove", name="spare")  # It is there, and the doctor would try it.
    check_everything(world, telegram, run_emma, then)
    check_what_came_after_the_first_release(world, then)


def test_a_backup_for_a_passphrase_restores(frozen, then, start, run_emma, tmp_path):
    decrypt(frozen / "for-a-passphrase.zip.age", backup := tmp_path / "backup.zip", (), then["passphrase"])
    run_emma(folder := tmp_path / "data", "restore", backup)
    for person in people(start(folder), then):
        check_reads(person, then)


def test_the_data_folder_opens_and_is_found_by_meaning(frozen, then, start, tmp_path):
    unpack(frozen / "folder.zip", tmp_path)
    mei, ola = people(world := start(tmp_path), then)
    for person in (mei, ola):
        check_reads(person, then)
    world.restart(EMMA_EMBEDDING="local")
    eventually(lambda: "寿司" in mei.request("GET", "/v1/context", query="favourite food").text)
    eventually(lambda: "red lever" in ola.request("GET", "/v1/spaces/family/notes", query="ボイラーのリセット").text)
    check_what_came_after_the_first_release(world, then)
