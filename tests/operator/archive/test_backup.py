"""Backing up while serving, and restoring."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from emma.operator.archive import restore
from tests.helpers import transcript
from tests.web.visitors import Visitor


@pytest.fixture
def backup(world, alice, bob, run_emma, tmp_path):
    alice.say("/profile about keeps bees")
    bob.say("/profile about rows boats")
    run_emma(world.folder, "backup", tmp_path / "emma.zip")
    return tmp_path / "emma.zip"


def test_a_backup_under_load_holds_everything_acknowledged_before_it(world, alice, bob, model, run_emma, tmp_path):
    model.behave = lambda body: "ok"
    alice.say("picnic on Sunday?", via="line", chat="family", group=True)
    response = alice.request("POST", "/v1/responses", {"input": "apples"}).json()["id"]
    acknowledged, stop = [], threading.Event()

    def talk():
        for number in count():
            bob.say(f"message {number}", chat="busy")
            acknowledged.append(f"message {number}")
            if stop.wait(0.005):
                return

    with ThreadPoolExecutor() as pool:
        talking = pool.submit(talk)
        try:
            run_emma(world.folder, "doctor")
            before = list(acknowledged)
            run_emma(world.folder, "backup", tmp_path / "emma.zip")
        finally:
            stop.set()
        talking.result()
    world.stop()
    shutil.rmtree(world.folder)
    assert "Restored 2 people" in run_emma(world.folder, "restore", tmp_path / "emma.zip").stderr
    world.start()
    assert before and transcript(bob)[::2][: len(before)] == before
    assert alice.request("GET", f"/v1/responses/{response}").status_code == 200
    bob.say("where?", via="line", chat="family", group=True)
    assert "picnic" in model.last_prompt
    assert "fail" not in run_emma(world.folder, "doctor").stdout


def test_nothing_is_overwritten_unless_asked(world, alice, backup, run_emma):
    alice.say("/profile about keeps goats")
    assert "--overwrite" in run_emma(world.folder, "backup", backup, ok=False).stderr
    assert "Stop it" in run_emma(world.folder, "restore", backup, "--overwrite", ok=False).stderr
    assert "--overwrite" in run_emma(world.folder, "restore", backup, "--person", "alice", ok=False).stderr
    world.stop()
    assert "--overwrite" in run_emma(world.folder, "restore", backup, ok=False).stderr
    assert "keeps goats" in run_emma(world.folder, "people", "export", "Alice").stdout
    run_emma(world.folder, "restore", backup, "--overwrite")
    world.start()
    assert "keeps bees" in alice.say("hi")


def test_what_was_revoked_since_the_backup_stays_revoked(world, alice, bob, run_emma, tmp_path):
    carol, dave = world.add_person("Carol"), world.add_person("Dave")
    world.admin("spaces.add", name="family", members=["Alice", "Bob"])
    (lost_key,) = world.admin("keys.add", names=["Alice"])
    lost_browser, browser = Visitor.by_chat(alice), Visitor.by_chat(alice)
    fields = {"filename": "a.txt", "text": "the plan", "mode": "public"}
    withdrawn, public = (alice.request("POST", "/v1/downloads", fields).json() for _ in range(2))
    run_emma(world.folder, "backup", tmp_path / "emma.zip")

    world.admin("keys.revoke", key_id=world.admin("keys.listing")[-1]["id"])
    world.admin("people.unbind", name="Bob", channel="telegram", subject=bob.subjects["telegram"])
    world.admin("people.suspend", name="Carol")
    world.admin("data.erase", name="Dave")
    run_emma(world.folder, "spaces", "leave", "family", "Bob")
    alice.request("DELETE", f"/v1/downloads/{withdrawn['id']}")
    cookie = {"Cookie": f"emma_session={lost_browser.http.cookies['emma_session']}"}
    lost_browser.post("sign-out")
    world.stop()
    said = run_emma(world.folder, "restore", tmp_path / "emma.zip", "--overwrite").stderr
    world.start()

    assert "Restored 4 people" in said and "keys: 2" in said
    assert [person.complete("hi").status_code for person in (alice, bob, carol, dave)] == [200, 200, 403, 401]
    assert [person.complete("hi", via="telegram").status_code for person in (alice, bob)] == [200, 403]
    assert [person.request("GET", "/v1/spaces/family").status_code for person in (alice, bob)] == [200, 404]
    assert [world.http.get(file["url"]).status_code for file in (public, withdrawn)] == [200, 404]
    assert (
        world.http.get(f"{world.url()}/v1/profile", headers={"Authorization": f"Bearer {lost_key}"}).status_code == 401
    )
    assert (browser.get().status_code, world.http.get(lost_browser.root, headers=cookie).status_code) == (200, 401)
    assert len(list((world.folder / "public").iterdir())) == 1


def test_a_newer_backup_loses_nothing_to_an_older_one_that_was_restored_first(world, backup, run_emma, tmp_path):
    carol = world.add_person("Carol")
    run_emma(world.folder, "backup", tmp_path / "newer.zip")
    world.stop()
    run_emma(world.folder, "restore", backup, "--overwrite")
    assert "Revoke again" in run_emma(world.folder, "restore", tmp_path / "newer.zip", "--overwrite").stderr
    world.start()
    assert carol.complete("hi").status_code == 200


def test_one_person_is_restored_while_the_rest_carry_on(world, alice, bob, backup, run_emma):
    alice.say("/profile about keeps goats")
    bob.say("/profile about sails")
    run_emma(world.folder, "restore", backup, "--person", "alice", "--overwrite")
    assert "keeps bees" in alice.say("hi")
    assert "sails" in bob.say("hi")


def test_an_erased_person_comes_back_without_their_old_keys(world, alice, backup, run_emma):
    world.admin("data.erase", name="Alice")
    assert "Invite them again" in run_emma(world.folder, "restore", backup, "--person", "Alice").stderr
    assert alice.complete("hi").status_code == 401
    assert "keeps bees" in world.admin("data.export", name="Alice")


@pytest.mark.parametrize(
    "harm", [lambda data: data[: len(data) // 2], lambda data: data[:200] + b"x" * 50 + data[250:]]
)
def test_a_damaged_backup_changes_nothing(world, alice, backup, run_emma, harm):
    backup.write_bytes(harm(backup.read_bytes()))
    world.stop()
    assert "damaged" in run_emma(world.folder, "restore", backup, "--overwrite", ok=False).stderr
    world.start()
    assert "keeps bees" in alice.say("hi")


@pytest.mark.parametrize("committed", [False, True])
def test_a_restore_cut_off_is_undone_or_finished_at_the_next_start(world, alice, backup, committed):
    alice.say("/profile about keeps goats")
    world.stop()
    restore.unpack(backup, world.folder)
    if committed:
        (world.folder / restore.UNPACKING).rename(world.folder / restore.COMMITTED)
        (world.folder / "system.db").unlink()
    world.start()
    assert ("keeps bees" if committed else "keeps goats") in alice.say("hi")
    assert not list(world.folder.glob(".restore*"))


def test_one_damaged_home_does_not_cost_everyone_their_backup(world, alice, bob, run_emma, tmp_path):
    (world.folder / "profiles" / alice.id / "state.db").write_bytes(b"junk" * 2000)
    assert "Alice: The state database is damaged" in run_emma(world.folder, "backup", tmp_path / "b", ok=False).stderr
    run_emma(world.folder, "restore", tmp_path / "b", "--person", "Bob", "--overwrite")
    assert "--person 'Alice'" in run_emma(world.folder, "doctor", ok=False).stdout


def test_closed_homes_are_copied_whole_unless_damaged_or_anothers(world, alice, bob, run_emma, tmp_path):
    carol, dave = world.add_person("Carol"), world.add_person("Dave")
    alice.say("/profile about keeps bees")
    dave.say("/profile about rows boats")
    file = dave.request("POST", "/v1/downloads", {"filename": "menu.txt", "text": "Soup"}).json()["id"]
    world.stop()
    state = {person.id: world.folder / "profiles" / person.id / "state.db" for person in (alice, bob, carol)}
    shutil.copyfile(state[alice.id], state[bob.id])
    state[carol.id].write_bytes(state[carol.id].read_bytes()[:-4096] + b"x" * 4096)
    said = run_emma(world.folder, "backup", tmp_path / "emma.zip", ok=False).stderr
    assert [name for name in ("Alice", "Bob", "Carol", "Dave") if f"{name}:" in said] == ["Bob", "Carol"]
    shutil.rmtree(world.folder)
    run_emma(world.folder, "restore", tmp_path / "emma.zip")
    world.start()
    assert "keeps bees" in alice.say("hi")
    assert (world.folder / "profiles" / dave.id / "files" / file).read_text() == "Soup"
