import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from emma.app.selftest.model import Reply
from emma.features.usage import queues
from tests.helpers import eventually


def used(person):
    today = person.request("GET", "/v1/usage").json()["days"][-1]
    return today["turns"], today["tokens"]


def test_a_spent_budget_stops_its_owner_alone_and_outlasts_a_restart(world, model, alice, bob):
    world.admin("usage.set_budget", name="Alice", turns=2)
    alice.say("one")
    alice.say("two", via="telegram", stream=True)
    world.restart()
    refused = alice.complete("three")
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "budget_exceeded")
    assert len(model.requests) == 2
    assert "Turns today: 2 of 2" in alice.say("/usage")
    assert "three" in bob.say("three")
    assert "Turns today: 1\n" in bob.say("/usage")
    assert "Turns" not in alice.say("/usage", via="telegram", chat="family", group=True)


def test_the_budget_starts_again_the_next_day(world, alice, monkeypatch):
    world.admin("usage.set_budget", tokens=15)
    alice.say("one")
    assert alice.complete("two").status_code == 429
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    alice.say("two")
    assert [day["tokens"] for day in world.admin("usage.by_day", days=3)] == [0, 15, 15]


def test_turns_that_start_together_cannot_overdraw(world, alice):
    world.admin("usage.set_budget", name="Alice", turns=3)
    with ThreadPoolExecutor(12) as pool:
        statuses = list(pool.map(lambda _: alice.complete("hi").status_code, range(12)))
    assert sorted(statuses) == [200] * 3 + [429] * 9


def test_each_message_in_a_group_is_charged_to_its_own_author(world, alice, bob):
    world.admin("usage.set_budget", name="Bob", turns=1)
    group = {"via": "telegram", "chat": "family", "group": True}
    statuses = [person.complete("hi", **group).status_code for person in (alice, bob, alice, bob)]
    assert statuses == [200, 200, 200, 429]
    assert (used(alice), used(bob)) == ((2, 30), (1, 15))


def test_a_failed_turn_is_free_and_an_abandoned_one_is_not(world, model, alice):
    model.will(Reply("no", status=400), Reply("word " * 300, gate=threading.Event()))
    assert not alice.complete("hi").is_success
    assert used(alice) == (0, 0)
    body = {"messages": [{"role": "user", "content": "hi"}], "stream": True}
    with world.http.stream("POST", f"{world.url()}/v1/chat/completions", json=body, headers=alice.headers()) as reply:
        next(reply.iter_lines())
    eventually(lambda: used(alice)[1] > 300)


def test_excess_turns_wait_behind_their_owners_and_are_refused_only_past_the_limit(
    world, model, alice, bob, monkeypatch
):
    monkeypatch.setattr(queues, "MAX_UNDER_WAY", 5)
    world.admin("usage.set_budget", at_once=2)
    gate = threading.Event()
    model.behave = lambda body: Reply("done", gate=gate if "flood" in json.dumps(body) else None)
    with ThreadPoolExecutor(6) as pool:
        flood = [pool.submit(alice.complete, "flood") for _ in range(6)]
        eventually(lambda: any(turn.done() for turn in flood) and len(model.requests) == 2)
        assert bob.say("hi") == "done"
        assert len(model.requests) == 3
        gate.set()
    assert sorted(turn.result().status_code for turn in flood) == [200] * 5 + [429]


def test_the_operator_sets_budgets_and_reads_use(world, alice, bob, run_emma):
    alice.say("hi")
    run_emma(world.folder, "budget", "set", "--turns", "100", "--tokens", "5000")
    world.admin("usage.set_budget", name="alice", turns=0)
    world.admin("usage.set_budget", name="alice", at_once=3)
    first, second = json.loads(run_emma(world.folder, "usage", "--json").stdout)
    assert (first["name"], first["turns"], first["tokens"]) == ("Alice", 1, 15)
    assert first["budget"] == {"turns": 0, "tokens": 5000, "at_once": 3}
    assert second["budget"] == {"turns": 100, "tokens": 5000, "at_once": 0}
    world.admin("usage.clear_budget", name="alice")
    assert world.admin("usage.budget", name="alice") == second["budget"]
    assert "whole number" in run_emma(world.folder, "budget", "set", "--turns=-1", ok=False).stderr
