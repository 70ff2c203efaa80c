"""A model's failure is an error to the caller, never an answer."""

import json
import threading

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.app.selftest.model import Reply
from emma.app.selftest.person import events_of
from emma.models import model as client
from emma.models.content import ContentSplitter
from emma.models.wire import ReplyReader
from tests.helpers import eventually

BOTH = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES", (0, 0))


@BOTH
def test_passing_faults_are_retried_a_bounded_number_of_times(alice, model, stream):
    model.will(Reply(status=429), Reply(status=503), "fine")
    assert alice.say("hi", stream=stream) == "fine"
    model.behave = lambda body: Reply("the server quotes a prompt", status=500)
    failed = alice.complete("hi", {"stream": stream})
    assert (failed.status_code, len(model.requests)) == (502, 6)
    assert "quotes" not in failed.text
    assert len(alice.request("GET", "/api/sessions").json()["data"]) == 1


def test_nothing_is_retried_after_the_first_token(alice, model):
    model.will(Reply("Half an answer and ", broken=True))
    events = events_of(alice.complete("hi", {"stream": True}))
    assert "broke off" in events[-1]["error"]["message"]
    assert len(model.requests) == 1
    assert alice.request("GET", "/api/sessions").json()["data"] == []


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        (Reply(""), 502, "empty reply"),
        (Reply("x", broken=True), 502, "not a chat completion"),
        (Reply(status=401), 502, "EMMA_MODEL_KEY"),
        (Reply('{"error": {"type": "exceed_context_size_error"}}', status=400), 400, "too long"),
        (Reply(calls=[("search_conversations", {"words": "again"})]), 502, "kept calling tools"),
    ],
)
def test_each_fault_is_named(alice, model, reply, status, cause):
    model.behave = lambda body: reply
    response = alice.complete("hi")
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]
    assert len(model.requests) <= 6


def test_a_silent_model_times_out(start_world):
    world = start_world(EMMA_MODEL_TIMEOUT="0.2")
    world.model.will(Reply(gate=threading.Event()))
    assert "said nothing" in world.add_person("Alice").complete("hi").json()["error"]["message"]


@BOTH
def test_the_model_call_is_cancelled_when_the_caller_leaves(world, alice, model, stream):
    model.will(Reply("Once upon ", gate=threading.Event()))
    body = {"messages": [{"role": "user", "content": "hi"}], "stream": stream}
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(world.url() + "/v1/chat/completions", json=body, headers=alice.headers(), timeout=0.5)
    eventually(lambda: model.hangups)


def test_a_server_that_refuses_tools_still_answers(alice, model):
    model.behave = lambda body: Reply("does not support tools", status=400) if "tools" in body else "plain"
    assert alice.say("hi") == "plain"


def test_bad_tool_calls_are_explained_to_the_model(alice, model):
    model.will(Reply(calls=[("run_shell", {}), ("search_conversations", {"words": 7})]))
    reply = alice.say("hi")
    assert "no such tool" in reply and "Bad arguments: words" in reply


@given(st.lists(st.text()), st.data())
def test_a_stream_reads_the_same_however_it_is_split(pieces, data):
    events = [json.dumps({"choices": [{"delta": {"content": piece}}]}, ensure_ascii=False) for piece in pieces]
    raw = "".join(f": ping\r\ndata: {event}\r\n\r\n" for event in [*events, "[DONE]"]).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(raw)))))
    reader = ReplyReader(ContentSplitter([], wants_json=False, may_start_in_thought=False), "", events=True)
    read = [
        text for start, end in zip([0, *cuts], [*cuts, len(raw)], strict=True) for text in reader.feed(raw[start:end])
    ]
    assert "".join(read + reader.finish()[0]) == "".join(pieces)
