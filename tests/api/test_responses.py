"""The Responses API, through the official SDK and against the specification's own types."""

import openai
import openresponses_types.types as spec
import pytest
from openai.types.responses import Response

from emma.app.selftest.model import Reply
from emma.app.selftest.person import events_of
from tests.helpers import files_holding

WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object"}}


@pytest.fixture
def client(world, alice):
    return openai.OpenAI(base_url=world.url() + "/v1", api_key=alice.key, max_retries=0)


def create(person, words, via="api", **fields):
    return person.request("POST", "/v1/responses", {"input": words, **fields}, via=via)


def spec_event(kind):
    name = "".join(word.title() for word in kind.replace("_", ".").split("."))
    return getattr(spec, f"{name}StreamingEvent")


@pytest.mark.parametrize(
    "reply",
    [Reply(["Hel", "lo"]), Reply("Looking.", [("weather", {"city": "Oslo"})]), Reply("Hello and ", broken=True)],
)
def test_bodies_and_events_validate(alice, model, reply):
    model.behave = lambda body: reply
    events = events_of(create(alice, "hi", stream=True, tools=[WEATHER], metadata={"a": "b"}))
    for event in events:
        spec_event(event["type"]).model_validate(event)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert events[0]["type"] == "response.created"
    assert events[-1]["type"] == ("response.failed" if reply.broken else "response.completed")
    if not reply.broken:
        body = create(alice, "hi", tools=[WEATHER], text={"format": {"type": "json_schema", "schema": {}}}).json()
        spec.ResponseResource.model_validate(body)
        Response.model_validate(events[-1]["response"])


def test_the_sdks_stream_helper_works_and_raises_on_failure(client, model):
    model.will(Reply(["Good ", "day"]), Reply("Good day and ", broken=True))
    with client.responses.stream(model="emma", input="hi") as stream:
        final = stream.get_final_response()
    assert final.output_text == client.responses.retrieve(final.id).output_text == "Good day"
    with pytest.raises(openai.APIError, match="broke off"), client.responses.stream(model="emma", input="hi") as stream:
        stream.get_final_response()


def test_a_chain_carries_each_message_once_and_no_instructions(client, model):
    model.behave = lambda body: "ok"
    previous = client.responses.create(model="emma", input="turn 0", instructions="Speak like a pirate")
    assert "pirate" in model.last_prompt
    for number in range(1, 8):
        previous = client.responses.create(model="emma", input=f"turn {number}", previous_response_id=previous.id)
    assert len(model.requests[-1]["messages"]) == 1 + 15
    assert model.last_prompt.count("turn 0") == 1 and "pirate" not in model.last_prompt


def test_a_chain_can_branch_and_starts_from_the_whole_input(client, model):
    model.behave = lambda body: "ok"
    opening = [
        {"role": "user", "content": "apples"},
        {"role": "assistant", "content": "pears"},
        {"role": "user", "content": "?"},
    ]
    root = client.responses.create(model="emma", input=opening)
    client.responses.create(model="emma", input="left", previous_response_id=root.id)
    client.responses.create(model="emma", input="right", previous_response_id=root.id)
    assert "apples" in model.last_prompt and "left" not in model.last_prompt
    items = client.responses.input_items.list(root.id, order="asc", limit=2)
    assert [item.content[0].text for item in items] == ["apples", "pears", "?"]


def test_a_chains_storage_grows_linearly(world, alice, model):
    model.behave = lambda body: "ok " * 300
    previous, sizes = None, []
    for _ in range(3):
        for _ in range(20):
            previous = create(alice, "word " * 200, previous_response_id=previous).json()["id"]
        world.restart()
        sizes.append(sum(path.stat().st_size for path in (world.folder / "profiles" / alice.id).glob("*.db")))
    assert sizes[2] - sizes[1] < 1.3 * (sizes[1] - sizes[0])


def test_a_function_call_round_trip(client, model):
    model.will(Reply(calls=[("weather", {"city": "Oslo"})]), "Sleet.")
    asked = client.responses.create(model="emma", input="Weather?", tools=[WEATHER])
    result = {"type": "function_call_output", "call_id": asked.output[0].call_id, "output": "sleet"}
    answer = client.responses.create(model="emma", input=[result], previous_response_id=asked.id, tools=[WEATHER])
    assert answer.output_text == "Sleet."
    assert [message["role"] for message in model.requests[-1]["messages"]] == ["system", "user", "assistant", "tool"]


def test_anothers_response_is_exactly_a_missing_one(alice, bob, model):
    theirs = create(alice, "my salary is 5300").json()["id"]
    for probe in (
        lambda id: create(bob, "go on", previous_response_id=id),
        lambda id: bob.request("GET", f"/v1/responses/{id}"),
        lambda id: bob.request("GET", f"/v1/responses/{id}/input_items"),
        lambda id: bob.request("DELETE", f"/v1/responses/{id}"),
    ):
        foreign, missing = probe(theirs), probe("resp_" + "0" * 32)
        assert (foreign.status_code, foreign.text) == (missing.status_code, missing.text)
        assert foreign.status_code in (400, 404)
    assert len(model.requests) == 1
    assert "5300" in create(alice, "go on", previous_response_id=theirs).text


def test_a_response_is_hidden_from_its_owners_lower_surfaces_and_groups(alice):
    private = create(alice, "my salary is 5300").json()["id"]
    assert create(alice, "go on", via="telegram", previous_response_id=private).status_code == 400
    assert alice.request("GET", f"/v1/responses/{private}", via="telegram").status_code == 404
    opened = create(alice, "hello", via="telegram").json()["id"]
    chained = {"input": "go on", "previous_response_id": opened}
    assert alice.request("POST", "/v1/responses", chained, via="telegram", chat="g", group=True).status_code == 400
    assert alice.request("POST", "/v1/responses", chained).status_code == 200


def test_a_conversation_name_is_inside_the_principal(alice, bob):
    create(alice, "I am buying a kayak", conversation="plans")
    assert "kayak" not in create(bob, "What am I buying?", conversation="plans").text
    assert "kayak" in create(alice, "What am I buying?", conversation={"id": "plans"}).text
    both = create(alice, "hi", conversation="plans", previous_response_id=create(alice, "hi").json()["id"])
    assert both.status_code == 400


def test_store_false_keeps_nothing(world, alice):
    response = create(alice, "zebra crossing", store=False).json()
    assert alice.request("GET", f"/v1/responses/{response['id']}").status_code == 404
    alice.complete("zebra crossing", {"store": False})
    assert files_holding(world.folder, "zebra") == []


def test_a_deleted_response_is_gone_from_the_files_and_its_chain_carries_on(world, client, model):
    model.will("first", "about the zebra", "third")
    one = client.responses.create(model="emma", input="apples")
    two = client.responses.create(model="emma", input="zebra crossing", previous_response_id=one.id)
    three = client.responses.create(model="emma", input="pears", previous_response_id=two.id)
    assert files_holding(world.folder, "zebra")
    client.responses.delete(two.id)
    assert files_holding(world.folder, "zebra") == []
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(two.id)
    client.responses.create(model="emma", input="and?", previous_response_id=three.id)
    assert "apples" in model.last_prompt and "pears" in model.last_prompt


def test_a_chain_passes_through_a_command(world, alice):
    first = create(alice, "apples").json()["id"]
    command = create(alice, "/whoami", previous_response_id=first).json()
    assert "You are Alice" in str(command["output"])
    assert "apples" in create(alice, "and?", previous_response_id=command["id"]).text
