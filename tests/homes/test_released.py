"""A data folder and a backup that 0.1 wrote open whole. Both are frozen for good."""

import json
import re
import shutil
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from emma.app.selftest.person import Person
from emma.app.selftest.world import World
from tests.channels.fakes.telegram import FakeTelegram
from tests.helpers import eventually

RELEASED = Path(__file__).parent / "released"
THEN = json.loads((RELEASED / "answers.json").read_text())


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def telegram(stack):
    fake = stack.enter_context(FakeTelegram())
    fake.update_ids = count(20_000)
    return fake


@pytest.fixture
def then():
    return THEN


@pytest.fixture
def start(then, stack, telegram, monkeypatch):
    """Starts today's Emma on a folder, a minute after the one that wrote it stopped."""
    # Not freezegun, whose stand-in for `datetime` the API cannot serialise.
    offset = then["at"] + 60 - time.monotonic()
    monkeypatch.setattr(time, "time", lambda: time.monotonic() + offset)
    return lambda folder: stack.enter_context(World(folder, **then["settings"], **telegram.settings))


def as_then(now, then):
    """Today's answer without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_then(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def texts(value):
    """What was said or written, wherever an export holds it."""
    if isinstance(value, dict):
        own = {value[name] for name in ("text", "title", "filename") if isinstance(value.get(name), str)}
        return own | texts(list(value.values()))
    return set().union(*map(texts, value)) if isinstance(value, list) else set()


def file_path(link):
    return link.removeprefix(THEN["settings"]["EMMA_PUBLIC_URL"])


def unpack(archive, folder):
    shutil.unpack_archive(archive, folder)
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)


def check_reads(person, then=THEN):
    for via, answers in then["reads"][person.name].items():
        for path, answer in answers.items():
            assert as_then(person.request("GET", path, via=via).json(), answer) == answer, (via, path)


def check_mei_carries_on(mei, model, then=THEN):
    url = mei.world.url("public") + file_path(then["private_file"])
    assert mei.world.http.get(url, headers=mei.headers()).text == "Leave at six"
    assert mei.world.http.get(url).status_code == 404

    assert "The hives need checking." not in mei.say("Is my bike blue? And my locker?", via="line", chat="direct")
    assert "What colour is my bike?" in model.last_prompt
    assert "My bike is blue" in model.last_prompt
    assert not re.search("quince|warfarin|piano|Ingrid|Tove", model.last_prompt)

    assert "The hives need checking." in mei.say("What is my locker code? Where is the diary?")
    assert "My locker code is quince" in model.last_prompt
    assert "piano" not in model.last_prompt

    mei.request("POST", "/api/sessions/holiday/chat", {"message": "Where to?"}).raise_for_status()
    assert all(text in model.last_prompt for text in ("Tromsø", "Be brief.", "And the tickets?"))
    mei.request("POST", "/v1/responses", {"input": "Which colour?", "conversation": "plans"}).raise_for_status()
    assert "Paint the shed" in model.last_prompt

    mei.say(f"/confirm {then['proposal']}")
    assert "My tent is green" in mei.say("/memories tent")
    mei.say("/forget quince")
    assert not mei.request("GET", "/api/sessions/search", q="quince").json()["data"]


def check_everything(world, telegram, run_emma, then=THEN):
    world.gateway_key = then["gateway_key"]
    mei, ola = (Person(world, name, **fields) for name, fields in then["people"].items())

    for words, listed in then["commands"].items():
        now = json.loads(run_emma(world.folder, *words.split(), "--json").stdout)
        if words == "clearance list":  # Channels are added.
            now = [row for row in now if row["channel"] in {each["channel"] for each in listed}]
        assert as_then(now, listed) == listed, words
    audit = json.loads(run_emma(world.folder, "audit", "--limit", 1000, "--json").stdout)
    assert {entry["hash"] for entry in then["audit"]} <= {entry["hash"] for entry in audit}
    for person in (mei, ola):
        check_reads(person, then)
        export = json.loads(run_emma(world.folder, "people", "export", person.name).stdout)
        assert texts(then["exports"][person.name]) <= texts(export)
    assert world.http.get(world.url("public") + file_path(then["public_file"])).text == "Soup"
    assert eventually(lambda: telegram.texts(ola.subjects["telegram"])) == ["The ferry leaves at noon."]

    check_mei_carries_on(mei, world.model, then)
    ola.say("When do the bins go out? What of the roof, or the ladder?", via="line", chat="family", group=True)
    prompt = world.model.last_prompt
    assert all(text in prompt for text in ("Answer kindly", "Picnic on Sunday?", "Tuesdays", "22 33 44 55"))
    assert not re.search("90,000|garage", prompt)
    run_emma(world.folder, "knowledge", "approve", "--all")
    assert "90,000" in ola.say("What is there for the roof?")
    world.model.will("At noon, as I said.")
    telegram.say(ola.subjects["telegram"], "When was that?")
    eventually(lambda: "At noon, as I said." in telegram.texts(ola.subjects["telegram"]))
    assert "When is the ferry?" in world.model.last_prompt
    newcomer = Person(world, "Åse", {"voice": "newcomer"})
    assert "Welcome, Åse" in newcomer.say(then["invitation"], via="voice")
    run_emma(world.folder, "doctor")


@pytest.mark.parametrize("source", ["folder", "backup"])
def test_everything_that_the_first_release_stored_is_there(source, start, telegram, run_emma, tmp_path):
    if source == "folder":
        unpack(RELEASED / "folder.zip", tmp_path)
    else:
        run_emma(tmp_path, "restore", RELEASED / "backup.zip")
    check_everything(start(tmp_path), telegram, run_emma)


def test_one_person_comes_from_the_first_releases_backup_into_a_new_install(start, run_emma, tmp_path):
    world = start(tmp_path)
    run_emma(tmp_path, "restore", RELEASED / "backup.zip", "--person", "Mei")
    mei = Person(world, "Mei", THEN["people"]["Mei"]["subjects"], key=world.admin("keys.add", names=["Mei"])[0])
    world.admin("people.bind", name="Mei", channel="line", subject=mei.subjects["line"])

    assert [person["name"] for person in world.admin("people.listing")] == ["Mei"]
    check_reads(mei)
    check_mei_carries_on(mei, world.model)
    run_emma(tmp_path, "doctor")


def test_what_it_stored_is_found_by_meaning_after_the_upgrade(start, tmp_path):
    shutil.unpack_archive(RELEASED / "folder.zip", tmp_path)
    world = start(tmp_path)
    world.restart(EMMA_EMBEDDING="local")
    mei = Person(world, "Mei", **THEN["people"]["Mei"])
    eventually(lambda: "寿司" in mei.request("GET", "/v1/context", query="favourite food").text, timeout=60)
    asked = {"q": "how are we crossing the water, by boat?"}
    ola = Person(world, "Ola", **THEN["people"]["Ola"])
    eventually(lambda: "When is the ferry?" in ola.request("GET", "/api/sessions/search", **asked).text)
