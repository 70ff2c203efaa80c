"""`/v1/runs`."""

import threading

import pytest

from emma.app.selftest.model import Reply
from emma.app.selftest.person import events_of
from emma.turn import runs
from tests.helpers import eventually


def start(person, text="hi", **fields):
    started = person.request("POST", "/v1/runs", {"input": text, **fields})
    assert started.status_code == 202, started.text
    return "/v1/runs/" + started.json()["run_id"]


def reaches(person, run, status):
    return eventually(lambda: (view := person.request("GET", run).json())["status"] == status and view)


def test_events_can_be_read_again_and_the_result_outlives_a_restart(world, alice, model):
    model.will(Reply(["Good ", "day"]))
    run = start(alice)
    first = alice.request("GET", f"{run}/events")
    assert first.text.endswith(": stream closed\n\n")
    assert events_of(alice.request("GET", f"{run}/events")) == events_of(first)
    assert "".join(event.get("delta", "") for event in events_of(first)) == "Good day"
    world.restart()
    view = alice.request("GET", run).json()
    assert (view["status"], view["output"], view["usage"]["total_tokens"]) == ("completed", "Good day", 15)
    assert events_of(alice.request("GET", f"{run}/events"))[-1]["output"] == "Good day"


def test_a_run_continues_its_session_and_goes_with_it(alice):
    first = start(alice, "I am buying a kayak", session_id="plans")
    reaches(alice, first, "completed")
    assert "kayak" in reaches(alice, start(alice, "What?", session_id="plans"), "completed")["output"]
    alice.request("DELETE", "/api/sessions/plans")
    assert alice.request("GET", first).status_code == 404


def test_a_run_cut_off_by_a_restart_reads_as_failed(world, alice, model, monkeypatch):
    monkeypatch.setattr(runs, "CLOSING_GRACE", 0.01)
    model.will(Reply(gate=threading.Event()))
    run = start(alice)
    eventually(lambda: model.requests)
    world.restart()
    view = alice.request("GET", run).json()
    assert (view["status"], view["error"]) == ("failed", runs.CUT_OFF)


def test_a_model_failure_fails_the_run(alice, model):
    model.will(Reply(status=404))
    view = reaches(alice, start(alice), "failed")
    assert view["output"] is None and "404" in view["error"]


def test_only_its_requester_can_see_or_stop_a_run(alice, bob, model):
    model.will(Reply(gate=threading.Event()))
    run = start(alice)
    eventually(lambda: model.requests)
    for method, tail in [("GET", ""), ("GET", "/events"), ("POST", "/stop"), ("POST", "/approval")]:
        foreign, missing = (bob.request(method, path + tail, {"choice": "once"}) for path in (run, "/v1/runs/none"))
        assert (foreign.status_code, foreign.text) == (404, missing.text)
    assert alice.request("GET", run, via="telegram").status_code == 404
    assert (
        alice.request("POST", f"{run}/approval", {"choice": "once"}).json()["error"]["code"] == "approval_not_pending"
    )
    assert alice.request("POST", f"{run}/stop").json()["status"] == "stopping"
    reaches(alice, run, "cancelled")
    eventually(lambda: model.hangups)
    assert alice.request("POST", f"{run}/stop").status_code == 404


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_a_proposal_waits_for_its_requesters_approval(alice, bob, model, choice):
    model.will(Reply(calls=[("propose_memory", {"text": "rides a tandem"})]), "Shall I?")
    run = start(alice)
    assert reaches(alice, run, "waiting_for_approval")["last_event"] == "approval.request"
    assert bob.request("POST", f"{run}/approval", {"choice": "once"}).status_code == 404
    assert (
        alice.request("POST", f"{run}/approval", {"choice": "yes"}).json()["error"]["code"] == "invalid_approval_choice"
    )
    assert "tandem" not in alice.say("/memories")
    assert alice.request("POST", f"{run}/approval", {"choice": choice}).json()["resolved"] == 1
    reaches(alice, run, "completed")
    assert ("tandem" in alice.say("/memories")) == (choice == "once")
    assert alice.request("POST", f"{run}/approval", {"choice": "once"}).status_code == 409
