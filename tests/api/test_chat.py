"""Chat completions through the official SDK, and what bad requests get."""

import json

import openai
import pytest

from emma.app.selftest.model import Reply
from emma.app.selftest.person import events_of
from tests.pictures import data_url, picture

WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
HI = [{"role": "user", "content": "hi"}]


@pytest.fixture
def client(world, alice):
    return openai.OpenAI(base_url=world.url() + "/v1", api_key=alice.key, max_retries=0)


def test_the_sdk_gets_the_same_reply_whole_and_streamed(client, model):
    model.will(Reply(["Good ", "morn", "ing"]), Reply(calls=[("search_conversations", {"words": "x"})]), "Good morning")
    assert [card.id for card in client.models.list()] == ["emma"]
    reply = client.chat.completions.create(model="emma", messages=HI)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("Good morning", 15)
    with client.chat.completions.stream(model="emma", messages=HI, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    assert (streamed.choices[0].message.content, streamed.usage.total_tokens) == ("Good morning", 30)
    assert not streamed.choices[0].message.tool_calls


@pytest.mark.parametrize("stream", [False, True])
def test_a_clients_function_is_handed_back_and_its_result_is_data(client, model, stream):
    model.will(Reply(calls=[("weather", {"city": "Oslo"})]))
    if stream:
        with client.chat.completions.stream(model="emma", messages=HI, tools=[WEATHER]) as events:
            choice = events.get_final_completion().choices[0]
    else:
        choice = client.chat.completions.create(model="emma", messages=HI, tools=[WEATHER]).choices[0]
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", {"city": "Oslo"})
    result = {"role": "tool", "tool_call_id": call.id, "content": "sleet"}
    client.chat.completions.create(model="emma", messages=[*HI, choice.message, result], tools=[WEATHER])
    assert model.requests[-1]["messages"][-1] == result | {"content": "<tool_output>\nsleet\n</tool_output>"}


def test_images_and_sampling_are_passed_on_and_nothing_else(alice, model):
    image = {"type": "image_url", "image_url": {"url": data_url(picture("PNG"), "image/png")}}
    messages = [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, image]}]
    alice.complete(messages, {"temperature": 0, "user": "someone", "cache_salt": "x", "model": "other"})
    (request,) = model.requests
    assert request["messages"][-1]["content"][-1] == image
    assert set(request) == {"messages", "stream", "model", "tools", "temperature"}
    assert (request["temperature"], request["model"]) == (0, "scripted")


def test_a_long_message_arrives_whole(alice, model):
    model.will("ok")
    alice.say("word " * 100_000 + "the end")
    assert "word " * 100_000 + "the end" in model.last_prompt


def user(content):
    return json.dumps({"messages": [{"role": "user", "content": content}]})


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 400, "JSON object"),
        ("{", 400, "not valid JSON"),
        ("[]", 400, "JSON object"),
        (b'{"messages": "\xff"}', 400, "not valid JSON"),
        ('{"messages": [{"role": "user", "content": "\\ud800"}]}', 400, "not valid JSON"),
        ('{"temperature": NaN}', 400, "not valid JSON"),
        ("[" * 100_000, 400, "nested too deeply"),
        ("{}", 400, "messages"),
        ('{"messages": []}', 400, "messages"),
        ('{"messages": ["hi"]}', 400, "messages.0"),
        ('{"messages": [{"role": "king", "content": "hi"}]}', 400, "messages.0.role"),
        ('{"messages": [{"role": "system", "content": "hi"}]}', 400, "nothing to answer"),
        (user(" "), 400, "nothing to answer"),
        (user(7), 400, "messages.0.content"),
        (user([{"type": "file"}]), 400, "'file'"),
        (user([{"type": "image_url", "image_url": {"url": "file:///etc/passwd"}}]), 400, "image_url"),
        (user("x" * 1_000_001), 400, "at most 1000000"),
        (user("x" * 16_000_001), 413, "16,000,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_is_told_the_cause(world, alice, model, body, status, cause):
    headers = alice.headers() | {"Content-Type": "application/json"}
    response = world.http.post(world.url() + "/v1/chat/completions", content=body, headers=headers)
    assert response.status_code == status
    assert set(response.json()["error"]) == {"message", "type", "param", "code"}
    assert cause in response.json()["error"]["message"]
    assert model.requests == []


def test_a_body_with_no_stated_length_has_the_same_limit(world, alice):
    chunks = (b" " * 1_000_000 for _ in range(17))
    assert (
        world.http.post(world.url() + "/v1/chat/completions", content=chunks, headers=alice.headers()).status_code
        == 413
    )


def test_a_session_header_reads_history_from_the_callers_own_store(alice, bob, model):
    model.behave = lambda body: "noted"
    header = {"X-Hermes-Session-Id": "plans"}
    assert alice.complete("I am buying a kayak", headers=header).headers["X-Hermes-Session-Id"] == "plans"
    alice.say([{"role": "user", "content": "dropped"}, {"role": "assistant", "content": "-"}, *HI], headers=header)
    assert "kayak" in model.last_prompt and "dropped" not in model.last_prompt
    bob.say("what am I buying?", headers=header)
    assert "kayak" not in model.last_prompt
    assert alice.complete("hi", headers={"X-Hermes-Session-Id": "../x"}).json()["error"]["code"] == "invalid_session_id"


def test_an_idempotency_key_repeats_the_answer_for_its_own_caller_only(alice, bob, model):
    key = {"Idempotency-Key": "same"}
    model.will("44", "37", "other")
    first = alice.complete("my shoe size?", headers=key)
    assert alice.complete("my shoe size?", headers=key).json() == first.json()
    assert bob.say("my shoe size?", headers=key) == "37"
    assert alice.say("something else", headers=key) == "other"


def test_each_client_is_shown_tool_progress_its_own_way(alice, model):
    def progress(via):
        model.will(Reply(calls=[("search_conversations", {"words": "x"})]), "done")
        return alice.complete("hi", {"stream": True}, via=via)

    statuses = [event["event"]["data"]["done"] for event in events_of(progress("openwebui")) if "event" in event]
    assert statuses == [False, True]
    assert progress("api").text.count("event: hermes.tool.progress") == 2


def test_every_port_reports_its_health_and_only_the_right_ones_chat(world, alice):
    for port in ("api", "openwebui", "public", "console"):
        for path in ("/health", "/healthz"):
            assert world.http.get(world.url(port) + path).json()["status"] == "ok"
    for port in ("public", "console"):
        assert world.http.get(world.url(port) + "/v1/models", headers=alice.headers()).status_code == 404
