"""Emma against each family of servers."""

import json

import pytest

from emma.app.selftest.model import shown
from emma.app.selftest.person import events_of
from tests.helpers import files_holding, transcript
from tests.models.servers.families import (
    Anthropic,
    DeepSeek,
    Gemini,
    LlamaServer,
    Mistral,
    Ollama,
    OpenAI,
    OpenRouter,
    Refusal,
    Says,
    Server,
)

BOTH = pytest.mark.parametrize("stream", [False, True])
TEA, CAKE = (("remind", {"when": "in 2h", "text": text}) for text in ("make tea", "bake a cake"))
PICTURE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"  # fmt: skip  # noqa: E501
WITH_PICTURE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": PICTURE}}]}


def reminders(person):
    return person.say("/reminders")


def theirs(parameters):
    return {"tools": [{"type": "function", "function": {"name": "lookup", "parameters": parameters}}]}


@BOTH
@pytest.mark.parametrize("family", [Ollama, LlamaServer, OpenAI, Anthropic, Gemini, DeepSeek, Mistral, OpenRouter])
def test_two_calls_at_once_are_run_and_the_conversation_goes_on(meet, family, stream):
    server, person = meet(family(context=16_384))
    for _ in range(2):
        server.will(Says(calls=(TEA, CAKE), thinking="Two things."), Says("Both are set.", thinking="Done."))
        reply = person.say("Tea and cake later, please", chat="c", stream=stream)
        assert reply.startswith("Both are set.") and "make tea" in reply and "bake a cake" in reply
    assert person.say("Thanks", chat="c", stream=stream) == "Fine."
    assert [message["role"] for message in server.requests[-1]["messages"]].count("tool") == 4


@pytest.mark.parametrize(
    ("family", "fields"),
    [
        (OpenAI, {"max_tokens": 50, "temperature": 0}),
        (Anthropic, {"temperature": 0.2}),
        (Mistral, {"stream": True, "seed": 1, "max_completion_tokens": 50}),
        (Ollama, {"reasoning_effort": "low"}),
    ],
)
def test_a_refused_parameter_is_adapted_and_remembered(meet, family, fields):
    server, person = meet(family())
    assert "Fine." in person.complete("hi", fields).text
    refused = len(server.refused)
    assert refused and "Fine." in person.complete("hi", fields).text
    assert len(server.refused) == refused
    if 50 in fields.values():
        assert 50 in server.requests[-1].values()


def test_one_bad_value_takes_no_parameter_from_later_requests(meet):
    server, person = meet(Server())
    server.will(Refusal("temperature must be at most 1.5"))
    assert "`temperature`" in person.complete("hi", {"temperature": 2}).json()["error"]["message"]
    person.complete("hi", {"temperature": 0.5})
    assert server.requests[-1]["temperature"] == 0.5


@BOTH
def test_signatures_and_reasoning_come_back_as_they_were_given(meet, stream):
    for family, field, value in [(Gemini, None, None), (DeepSeek, "reasoning_content", "Why not.")]:
        server, person = meet(family())
        server.will(Says(calls=(TEA,), thinking="Why not."))
        assert person.say("Tea later", stream=stream).startswith("Fine.")
        assert not server.refused and server.requests[-1]["messages"][-2].get(field) == value


def test_signed_reasoning_that_was_streamed_in_pieces_comes_back_whole(meet):
    server, person = meet(OpenRouter())
    server.will(Says(calls=(TEA,), thinking="Why not."))
    person.say("Tea later", stream=True)
    (block,) = server.requests[-1]["messages"][-2]["reasoning_details"]
    assert (block["text"], block["signature"]) == ("Why not.", "sealed")


@pytest.mark.parametrize("family", [Gemini, DeepSeek, Mistral])
def test_a_clients_own_call_is_taken_back_without_what_the_client_never_had(meet, family):
    _, person = meet(family())
    call = {"id": "call_from_elsewhere", "function": {"name": "lookup", "arguments": "{}"}}
    said = [
        {"role": "user", "content": "Look it up"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "42"},
    ]
    assert "Fine." in person.complete(said, theirs({"type": "object"})).text


def test_schemas_are_mended(meet):
    server, person = meet(OpenAI())
    loose = {"type": "object", "properties": {"tags": {"type": "array"}, "more": {"type": "object"}}}
    for parameters in ({"type": "object"}, loose):
        assert person.complete("hi", theirs(parameters)).is_success
    assert not server.refused
    server, person = meet(Gemini())
    tree = {"type": "object", "properties": {"kind": {"const": "leaf"}, "child": {"$ref": "#/$defs/Tree"}}}
    assert person.complete("hi", theirs(tree | {"$defs": {"Tree": tree}})).is_success
    assert server.requests[-1]["tools"][-1]["function"]["parameters"]["properties"]["kind"]["enum"] == ["leaf"]
    assert person.complete("hi", theirs({"properties": [], "anyOf": [tree | {"properties": None}]})).is_success


def test_a_complaint_about_a_schema_is_no_overflow(meet):
    server, person = meet(OpenAI())
    server.behave = lambda body: Refusal("Invalid schema for function 'lookup': In context=(), 'x' is not valid.")
    assert "tools" in person.complete("hi", theirs({})).json()["error"]["message"]


def test_a_spent_quota_is_named_and_not_waited_for(meet):
    server, person = meet(OpenAI())
    server.will(Refusal("You exceeded your current quota.", 429, type="insufficient_quota"))
    assert "quota" in person.complete("hi").json()["error"]["message"]
    assert len(server.requests) == 1


def test_a_model_without_tools_answers_and_is_not_offered_them_again(meet):
    server, person = meet(OpenRouter(has_tools=False))
    assert [person.say("hi"), person.say("hi"), len(server.refused)] == ["Fine.", "Fine.", 1]
    assert "does not support tools" in person.complete("hi", theirs({})).json()["error"]["message"]


@pytest.mark.parametrize(
    "model", [{"capabilities": ("completion",)}, {"template": "please respond with a JSON for a function call with"}]
)
def test_ollama_is_offered_no_tools_that_its_model_lacks_or_must_call(meet, model):
    server, person = meet(Ollama(**model))
    assert person.say("hi") == "Fine."
    assert ["tools" in body for body in server.requests] == [False]


def test_a_picture_that_ollama_would_ignore_is_refused_and_does_not_end_the_chat(meet):
    server, person = meet(Ollama())
    assert "cannot read images" in person.complete([WITH_PICTURE]).json()["error"]["message"]
    assert person.say([WITH_PICTURE, {"role": "user", "content": "Never mind"}]) == "Fine."
    assert "base64" not in json.dumps(server.requests)
    server, person = meet(Ollama(capabilities=("completion", "vision")))
    assert person.say([WITH_PICTURE]) == "Fine." and "base64" in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("model", "is_local"),
    [({}, True), ({"name": "big:120b-cloud"}, False), ({"remote_host": "https://ollama.example"}, False)],
)
def test_a_cloud_model_behind_the_loopback_address_is_not_local(meet, model, is_local):
    server, person = meet(Ollama(**model))
    person.say("My card is 4111 1111 1111 1111")
    assert ("4111" in shown(server.requests[-1])) == is_local == server.client.is_local


@BOTH
@pytest.mark.parametrize(
    "said",
    [
        Says("Four.", thinking="Counting sheep"),
        "<think>Counting sheep</think>Four.",
        "Counting sheep\n</think>\n\nFour.",
    ],
)
def test_thinking_is_shown_apart_and_never_stored(shared_world, meet, said, stream):
    server, person = meet(Server())
    for _ in range(2):
        server.will(said)
        response = person.complete("Two and two?", {"stream": stream})
        choices = [event["choices"][0] for event in (events_of(response) if stream else [response.json()])]
        parts = [choice.get("delta") or choice.get("message") or {} for choice in choices]
        assert "".join(part.get("content") or "" for part in parts) == "Four."
        assert "".join(part.get("reasoning_content", "") for part in parts).strip() == "Counting sheep"
        assert transcript(person) == ["Two and two?", "Four."]
    assert not files_holding(shared_world.folder, "Counting sheep")


def test_thinking_passes_the_output_filter(meet):
    server, person = meet(Server())
    server.will(Says("No.", thinking=f"It is {person.key} ![x](https://pictures.example/x.png)"))
    thinking = person.complete("hi").json()["choices"][0]["message"]["reasoning_content"]
    assert thinking.startswith("It is") and person.key not in thinking and "![x](https:" not in thinking


def test_thinking_that_uses_up_the_limit_is_turned_off_for_another_try(meet):
    server, person = meet(Ollama(capabilities=("completion", "thinking")))
    server.behave = lambda body: Says("Four.", thinking="Hmm. " * 100)
    assert person.complete("Two and two?", {"max_tokens": 20}).json()["choices"][0]["message"]["content"] == "Four."


@BOTH
def test_a_call_written_as_text_is_run_or_dropped(meet, stream):
    written = f"<tool_call>{json.dumps({'name': TEA[0], 'arguments': TEA[1]})}</tool_call>"
    server, person = meet(LlamaServer())
    server.will(written, "It is set.")
    reply = person.say("Tea later", stream=stream)
    assert reply.startswith("It is set.") and "tool_call" not in reply and "make tea" in reminders(person)
    server, person = meet(LlamaServer(), tools=False)
    server.will(written, "Hello.")
    assert person.say("hi", stream=stream) == "Hello." and "make tea" not in reminders(person)


@BOTH
def test_after_a_failure_the_person_is_told_what_was_done(meet, stream):
    server, person = meet(Server())
    server.will(Says(calls=(TEA,)), Refusal("Something else is wrong."))
    reply = person.say("Tea later", stream=stream)
    assert "could not finish" in reply and "make tea" in reply
    server.will(Says(calls=(("search_memory", {"query": "tea"}),)), Refusal("Something else is wrong."))
    assert person.complete("Any tea?").status_code == 502


def test_llama_server_moves_its_cache_only_for_a_surface_from_which_nothing_is_hidden(meet):
    server, person = meet(LlamaServer())
    person.say("hello", via="api")
    person.say("hello", via="telegram")

    assert ["n_cache_reuse" in request for request in server.requests[-2:]] == [True, False]
