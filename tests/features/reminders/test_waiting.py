"""Reminders on surfaces that cannot be written to unasked, and `/api/jobs`."""

import json
import re
from datetime import datetime

import pytest

from emma.app.selftest.model import Reply
from emma.base.errors import StorageError
from emma.features.turns import Turn, whole
from emma.homes.home import Store
from emma.identity.authority import Claim
from emma.identity.keys import key_hash
from emma.models.messages import Message
from tests.helpers import eventually, files_holding, later


@pytest.fixture(autouse=True)
def quick(model, monkeypatch):
    monkeypatch.setattr("emma.features.due_homes.CLOCK_CHECK", 0.01)
    model.behave = lambda body: "Hello"


def jobs(person, **where):
    return person.request("GET", "/api/jobs", include_disabled=True, **where).json()["jobs"]


def until_waiting(person, firings=1):
    eventually(lambda: [(j["last_status"], j["repeat"]["completed"]) for j in jobs(person)] == [("waiting", firings)])


def test_a_reminder_waits_for_its_owners_next_turn_within_its_clearance(world, model, alice, bob):
    assert "next reply" in alice.say("/reminders add in 2 hours Collect the ring")
    assert "ring" not in bob.say("/reminders") + bob.say("/reminders cancel all") + alice.say("hi")
    assert "ring" not in alice.say("/reminders", via="telegram")
    assert "ring" in alice.say("/reminders", via="openwebui")
    with later(hours=3):
        until_waiting(alice)
        world.restart()
        model.will(Reply("no", status=400))
        assert not alice.complete("hi").is_success
        elsewhere = [bob.say("hi"), alice.say("hi", via="telegram"), alice.say("hi", via="voice", chat="c", group=True)]
        assert elsewhere == ["Hello"] * 3
        assert "ring" not in alice.complete("hi", {"store": False}).text
        assert re.fullmatch(r"Hello\n\n⏰ Reminder \(.*\): Collect the ring", alice.say("hi", stream=True))
        assert alice.say("hi") == "Hello"
        assert jobs(alice)[0]["last_status"] == "ok"


def test_missed_firings_come_as_one(world, alice):
    alice.say("/reminders every 10m Stretch")
    with later(days=3):
        until_waiting(alice)
    with later(days=6):
        until_waiting(alice, firings=2)
        assert alice.say("hi").count("Stretch") == 1


def test_a_reminder_moves_with_its_owners_time_zone(alice):
    assert "that is UTC" in alice.say("/reminders add daily 08:00 Pills")
    alice.say("/profile timezone Asia/Taipei")
    eventually(lambda: jobs(alice)[0]["next_run_at"].endswith("T08:00:00+08:00"))
    alice.request("PATCH", "/v1/profile", {"timezone": "Asia/Tokyo"})
    eventually(lambda: jobs(alice)[0]["next_run_at"].endswith("T08:00:00+09:00"))


def test_the_model_sets_lists_and_cancels_reminders_and_only_proposes_prompts(world, model, alice):
    def remind(**arguments):
        model.will(Reply(calls=[("remind", arguments)]))
        return alice.say("Go on")

    assert "Reminder set." in remind(when="tomorrow 9:00", text="Water the quince")
    remind()
    assert "Water the quince" in model.last_prompt
    assert "Cancelled: Water the quince" in remind(cancel=jobs(alice)[0]["id"])
    assert "set." not in remind(when="whenever", text="Nothing")
    confirm = re.search(r"/confirm \w+", remind(when="daily 07:00", text="Plan my day", ask=True))[0]
    assert jobs(alice) == []
    alice.say(confirm)
    assert [(job["prompt"], job["no_agent"]) for job in jobs(alice)] == [("Plan my day", False)]


def test_a_redone_turn_makes_no_second_reminder(world, alice):
    caller = world.run(world.services.resolver.resolve(Claim(key_hash=key_hash(alice.key))))
    turn = Turn([Message("user", "/reminders add 5m Tea")], key="one delivery")
    first, second = (world.run(whole(world.services.assistant.run(caller, turn))).text for _ in range(2))
    assert first == second
    assert len(jobs(alice)) == 1


def test_a_job_runs_its_prompt_as_its_owner_and_only_so_often(world, model, alice, bob):
    model.behave = lambda body: "Wear boots"
    body = {"name": "Weather", "schedule": "every 2h", "prompt": "/reminders cancel all", "repeat": 1}
    alice.request("POST", "/api/jobs", body)
    with later(hours=3):
        until_waiting(alice)
        assert "remind" not in [tool["function"]["name"] for tool in model.requests[-1].get("tools", [])]
        assert re.search(r"⏰ Weather \(.*\)\n\nWear boots", alice.say("/whoami"))
        assert "Turns today: 1" in alice.say("/usage") and "Turns today: 0" in bob.say("/usage")
    assert (jobs(alice)[0]["state"], len(model.requests)) == ("completed", 1)


def test_a_prompt_that_cannot_be_answered_says_so(world, model, alice):
    model.behave = lambda body: Reply("no", status=400)
    job = alice.request("POST", "/api/jobs", {"name": "News", "schedule": "0 8 * * *", "prompt": "News?"}).json()["job"]
    alice.request("POST", f"/api/jobs/{job['id']}/run")
    eventually(lambda: "could not answer" in alice.say("/whoami"))
    assert jobs(alice)[0]["last_status"] == "error"


def test_jobs_are_changed_by_their_owner_alone(world, alice, bob):
    job = alice.request("POST", "/api/jobs", {"name": "Quince", "schedule": "30m"}).json()["job"]
    path = f"/api/jobs/{job['id']}"
    for method, end in [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "/pause"), ("POST", "/run")]:
        missing = bob.request(method, f"/api/jobs/{'0' * 12}{end}", {})
        assert missing.status_code == 404
        assert bob.request(method, path + end, {}).text == missing.text
        assert alice.request(method, path + end, {}, via="telegram").text == missing.text
    assert alice.request("POST", f"{path}/pause").json()["job"]["state"] == "paused"
    assert alice.request("GET", "/api/jobs").json() == {"jobs": []}
    with later(hours=1):
        changed = alice.request("PATCH", path, {"schedule": "every 3h", "enabled": True}).json()["job"]
        assert (changed["state"], changed["repeat"]["completed"]) == ("scheduled", 0)
    assert (datetime.fromisoformat(changed["next_run_at"]) - datetime.fromisoformat(job["created_at"])).seconds >= 14399
    assert {path.split("/")[-2] for path in files_holding(world.folder, "Quince")} == {alice.id}
    assert alice.request("DELETE", path).json() == {"ok": True}
    assert files_holding(world.folder, "Quince") == []


def test_a_job_keeps_to_the_level_of_its_channel(alice):
    def add(**fields):
        return alice.request("POST", "/api/jobs", {"name": "Tea", "schedule": "30m", **fields})

    assert add(deliver="telegram", prompt="Pay with 4539 1488 0343 6467").status_code == 400
    private, pushed = (f"/api/jobs/{add(**to).json()['job']['id']}" for to in ({}, {"deliver": "telegram"}))
    assert alice.request("PATCH", private, {"deliver": "telegram"}).status_code == 400
    assert alice.request("PATCH", pushed, {"name": "Coffee"}).is_success
    assert [job["name"] for job in jobs(alice, via="telegram")] == ["Coffee"]


def test_a_name_above_the_clearance_is_left_out_of_a_reminder_made_elsewhere(alice):
    alice.say("/reminders add 1h Ring Ingeborg", via="line")
    assert alice.request(
        "POST", "/v1/entities", {"type": "person", "name": "Ingeborg", "sensitivity": "sensitive"}
    ).is_success
    seen = alice.say("/reminders", via="telegram") + json.dumps(jobs(alice, via="telegram"))
    assert "Ring" in seen and "Ingeborg" not in seen
    assert "Ingeborg" in alice.say("/reminders", via="line") and "Ingeborg" in alice.say("/reminders")


def test_a_bad_job_gets_a_400(alice):
    good = {"name": "a", "schedule": "30m"}
    for fault in ({"schedule": "99 99 * * *"}, {"name": " "}, {"prompt": "a" * 5001}, {"deliver": "telegram:12345"}):
        assert alice.request("POST", "/api/jobs", good | fault).status_code == 400
    assert alice.request("GET", "/api/jobs/nonsense").status_code == 400
    assert jobs(alice) == []
    assert alice.request("POST", "/api/jobs", good).status_code == 200


def test_one_persons_broken_home_delays_only_their_own_reminders(world, alice, bob, monkeypatch):
    for person in (alice, bob):
        person.say("/reminders add 1h Tea")
    write = Store.write

    async def broken_for_alice(store, *arguments, **options):
        if store.owner == alice.id:
            raise StorageError("The disk is full.")
        return await write(store, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "write", broken_for_alice)
        with later(hours=2):
            until_waiting(bob)
            assert jobs(alice)[0]["last_status"] is None
    with later(hours=3):
        until_waiting(alice)


def test_a_retry_sets_no_second_reminder(model, alice):
    for said in ("The dentist, then", "/retry"):
        model.will(Reply(calls=[("remind", {"when": "2041-05-17 09:00", "text": "Dentist"})]), "Done")
        assert "Reminder set" in alice.say(said, chat="c")
    assert len(jobs(alice)) == 1

    for other in ("2041-05-17 09:00 Optician", "2041-05-17 10:00 Dentist", "daily 09:00 Pills", "daily 09:00 Pills"):
        alice.say(f"/reminders add {other}", chat="c")
    assert len(jobs(alice)) == 4
    alice.say("/undo", chat="c")
    assert len(jobs(alice)) == 3
