"""`/api/sessions`."""

import re

from emma.app.selftest.model import Reply
from emma.app.selftest.person import events_of
from tests.helpers import files_holding, transcript


def start(person, **fields):
    created = person.request("POST", "/api/sessions", fields)
    assert created.status_code == 201, created.text
    return "/api/sessions/" + created.json()["session"]["id"]


def chat(person, session, message, **where):
    return person.request("POST", f"{session}/chat", {"message": message}, **where)


def test_a_session_from_start_to_deletion(world, alice, model):
    model.behave = lambda body: "Aye"
    session = start(alice, title="Holiday", system_prompt="Speak like a pirate")
    assert chat(alice, session, "zebra crossing").json()["message"] == {"role": "assistant", "content": "Aye"}
    assert "pirate" in model.last_prompt
    chat(alice, session, "again")
    view = alice.request("PATCH", session, {"title": "Trip", "end_reason": "done"}).json()["session"]
    expected = {
        "title": "Trip",
        "end_reason": "done",
        "message_count": 4,
        "input_tokens": 20,
        "preview": "zebra crossing",
    }
    assert view.items() >= expected.items()
    page = alice.request("GET", f"{session}/messages", limit=2, offset=1).json()
    assert ([message["content"] for message in page["data"]], page["has_more"]) == (["Aye", "again"], True)
    assert alice.request("DELETE", session).json()["deleted"] is True
    assert alice.request("GET", session).status_code == 404
    assert files_holding(world.folder, "zebra") == []


def test_a_chat_with_no_id_stores_its_last_exchange_as_a_new_session(alice, model):
    model.will("first", "second")
    alice.say("one")
    alice.say(
        [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}, {"role": "user", "content": "c"}]
    )
    page = alice.request("GET", "/api/sessions", limit=1).json()
    assert page["has_more"] is True
    assert alice.request("GET", "/api/sessions", limit=1000).json()["limit"] == 200
    assert transcript(alice, page["data"][0]["id"]) == ["c", "second"]


def test_bad_changes_are_named(alice):
    session = start(alice, id="mine", title="Holiday")
    attempts = {
        "session_exists": alice.request("POST", "/api/sessions", {"id": "mine"}),
        "invalid_session_id": alice.request("POST", "/api/sessions", {"id": "a/b"}),
        "invalid_title": alice.request("POST", "/api/sessions", {"id": "other", "title": "Holiday"}),
        "unsupported_session_field": alice.request("PATCH", session, {"user_id": "x"}),
        "missing_message": chat(alice, session, ""),
    }
    assert [response.json()["error"]["code"] for response in attempts.values()] == list(attempts)
    assert len(alice.request("GET", "/api/sessions").json()["data"]) == 1


def test_a_fork_is_a_copy_that_outlives_its_source(alice, model):
    model.behave = lambda body: "ok"
    session = start(alice, title="Plan")
    chat(alice, session, "apples")
    copy = alice.request("POST", f"{session}/fork", {}).json()["session"]
    assert (copy["title"], copy["parent_session_id"]) == ("Plan #2", session.rpartition("/")[2])
    assert alice.request("GET", session).json()["session"]["end_reason"] == "branched"
    alice.request("DELETE", session)
    chat(alice, f"/api/sessions/{copy['id']}", "pears")
    assert transcript(alice, copy["id"]) == ["apples", "ok", "pears", "ok"]


def test_the_stream_has_the_named_events_in_order(alice, model):
    model.will(Reply(calls=[("search_conversations", {"words": "x"})]), "Hello")
    stream = alice.request("POST", f"{start(alice)}/chat/stream", {"input": "hi"})
    names = (
        "run.started message.started tool.started tool.completed assistant.delta assistant.completed run.completed done"
    )
    assert list(dict.fromkeys(re.findall(r"^event: (.*)", stream.text, re.M))) == names.split()
    assert all(event.keys() >= {"session_id", "run_id", "seq", "ts"} for event in events_of(stream))


def test_anothers_session_is_exactly_a_missing_one(alice, bob):
    session = start(alice)
    chat(alice, session, "my salary is 5300")
    routes = ["GET ", "PATCH ", "DELETE ", "GET /messages", "POST /fork", "POST /chat", "POST /chat/stream"]
    for method, _, tail in (route.partition(" ") for route in routes):
        body = {"message": "hi"} if "chat" in tail else {}
        foreign, missing = (bob.request(method, path + tail, body) for path in (session, "/api/sessions/none"))
        assert (foreign.status_code, foreign.text) == (404, missing.text)
    assert transcript(alice)[0] == "my salary is 5300"


def test_ids_titles_and_search_are_inside_the_principal(alice, bob, model):
    model.behave = lambda body: "ok"
    chat(bob, start(bob, id="trip", title="Holiday"), "A red KAYAK på Ål")
    before = bob.request("GET", "/api/sessions/search", q="kayak ål").json()
    chat(alice, start(alice, id="trip", title="Holiday"), "A blue kayak på Ål")
    assert bob.request("GET", "/api/sessions/search", q="kayak ål").json() == before
    assert [found["content"] for found in before["data"]] == ["A red KAYAK på Ål"]
    assert [found["preview"] for found in alice.request("GET", "/api/sessions", title="Holiday").json()["data"]] == [
        "A blue kayak på Ål"
    ]
    assert alice.request("GET", "/api/sessions/search", q="*[?").json()["data"] == []


def test_a_lower_surface_sees_only_what_its_clearance_allows(alice, model):
    model.behave = lambda body: "ok"
    session = "/api/sessions/" + alice.complete("hello", via="telegram").headers["X-Hermes-Session-Id"]
    chat(alice, session, "my salary is 5300")
    alice.request("PATCH", session, {"title": "Salary"})
    chat(alice, start(alice), "my debt is 900")
    chat(alice, session, "and now?", via="telegram")
    assert "hello" in model.last_prompt and "5300" not in model.last_prompt
    (seen,) = alice.request("GET", "/api/sessions", via="telegram").json()["data"]
    assert (seen["title"], seen["message_count"]) == (None, 4)
    assert alice.request("GET", "/api/sessions/search", via="telegram", q="5300").json()["data"] == []
    assert "5300" not in alice.request("GET", f"{session}/messages", via="telegram").text
    assert "5300" in alice.request("GET", f"{session}/messages").text
