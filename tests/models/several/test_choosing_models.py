"""Choosing a model, and the models that are kept for a purpose."""

import base64
import io
import json

import pytest
from PIL import Image

from emma.app.selftest.model import Reply, shown
from emma.app.selftest.person import events_of
from emma.base.errors import EmmaError
from tests.helpers import eventually, transcript

DOWN = Reply(status=404)


def listed(person, **where):
    return [card["id"] for card in person.request("GET", "/v1/models", **where).json()["data"]]


def test_a_choice_holds_for_one_person_everywhere_until_its_model_is_removed(world, alice, bob, model, add_model):
    assert listed(alice) == ["emma"]
    model.behave, add_model(world, "big").behave = (lambda body: "small"), (lambda body: "big")
    assert listed(alice) == ["emma", "default", "big"]
    assert "`big`" in alice.say("/model BIG")
    world.restart()
    assert [alice.say("Who?", via=via) for via in ("api", "telegram", "openwebui")] == ["big"] * 3
    assert (bob.say("Who?"), alice.say("Who?", via="telegram", chat="family", group=True)) == ("small", "small")
    assert "(yours)" in alice.say("/model").splitlines()[-1]
    assert "default, big" in alice.say("/model bigg")
    alice.say("/model default")
    assert alice.say("Who?") == "small"
    alice.say("/model big")
    world.admin("models.remove", name="big")
    assert alice.say("Who?") == "small"


def test_the_model_field_chooses_for_one_request(world, alice, model, add_model):
    big = add_model(world, "big", model="big-70b")
    session = alice.request("POST", "/api/sessions", {}).json()["session"]["id"]
    assert alice.complete("Who?", {"model": "big"}).json()["model"] == "big"
    assert alice.request("POST", "/v1/responses", {"input": "Who?", "model": "big"}).json()["model"] == "big"
    assert alice.request("POST", "/chat", {"prompt": "Who?", "model": "big"}).json()["model"] == "big-70b"
    alice.request("POST", f"/api/sessions/{session}/chat", {"message": "Who?", "model": "big"})
    alice.request("POST", "/v1/runs", {"input": "Who?", "model": "big"})
    eventually(lambda: len(big.requests) == 5)
    assert {body["model"] for body in big.requests} == {"big-70b"} and model.requests == []
    assert [alice.complete("Who?", {"model": name}).json()["model"] for name in ("emma", "gpt-4")] == ["emma"] * 2
    assert len(model.requests) == 2


def test_a_model_is_for_the_roles_that_it_was_granted_to(world, alice, bob, add_model):
    big = add_model(world, "big", roles=["adult"])
    world.admin("people.set_role", name="Alice", role="adult")
    assert (listed(alice), listed(bob)) == (["emma", "default", "big"], ["emma"])
    assert listed(bob, via="openwebui") == ["emma", "default", "big"]
    assert [person.request("GET", "/v1/models/big").status_code for person in (alice, bob)] == [200, 404]
    assert bob.complete("Who?", {"model": "big"}, via="openwebui").json()["error"]["code"] == "model_not_found"
    assert "no model of that name" in bob.say("/model big") and big.requests == []
    alice.say("/model big")
    alice.say("Who?")
    world.admin("people.set_role", name="Alice", role="child")
    alice.say("Who?")
    assert len(big.requests) == 1


def test_an_added_model_serves_when_there_is_no_default(start_world, add_model):
    world = start_world(EMMA_MODEL_URL="")
    add_model(world, "only").will("Hello.")
    assert world.add_person("Alice").say("Hi") == "Hello."


@pytest.mark.parametrize("stream", [False, True])
def test_the_fallback_answers_and_says_so(world, alice, model, add_model, stream):
    add_model(world, "spare", purposes=["fallback"]).will("Hello.")
    assert listed(alice) == ["emma"]
    model.will(DOWN)
    response = alice.complete("Hi", {"stream": stream})
    said, reply = transcript(alice, response.headers["X-Hermes-Session-Id"])
    assert said == "Hi" and reply.startswith("Hello.")
    assert "`default` did not answer, so `spare` did." in response.text
    assert alice.request("GET", "/v1/usage").json()["days"][-1]["turns"] == 1


def test_the_fallback_never_repeats_what_was_said_or_done(world, alice, model, add_model):
    spare = add_model(world, "spare", purposes=["fallback"])
    model.will(Reply(["Half a sentence, and then "] * 20, broken=True))
    assert "error" in events_of(alice.complete("Hi", {"stream": True}))[-1]
    model.will(Reply(calls=[("make_file", {"filename": "a.txt", "text": "a"})]), DOWN)
    alice.complete("Make a file")
    assert spare.requests == []


def test_the_fallback_never_lowers_the_protection(world, alice, model, add_model):
    spare = add_model(world, "spare", purposes=["fallback"], clearance="private")
    alice.say("/remember sensitive: my locker code is quince")
    model.behave = lambda body: DOWN
    assert alice.complete("My card is 4111 1111 1111 1111").status_code == 502 and spare.requests == []
    assert "quince" not in alice.say("What is my locker code?") and spare.requests

    spare.behave = add_model(world, "cloud", clearance="private").behave = lambda body: DOWN
    last = add_model(world, "last", purposes=["fallback"], clearance="sensitive")
    assert alice.complete("What is my locker code?", {"model": "cloud"}).is_success
    assert "quince" not in last.last_prompt


def test_a_fallback_is_only_for_its_roles(world, alice, model, add_model):
    spare = add_model(world, "spare", purposes=["fallback"], roles=["adult"])
    model.behave = lambda body: DOWN
    assert alice.complete("Hi").status_code == 502 and spare.requests == []
    world.admin("people.set_role", name="Alice", role="adult")
    assert alice.complete("Hi").is_success


def test_the_judge_judges_what_it_is_cleared_for(start_world, add_model):
    world = start_world(SAFETY_FILTER_ENABLED="true")
    alice, judge = world.add_person("Alice"), add_model(world, "judge", purposes=["judge"], clearance="private")
    judge.will("UNSAFE")
    world.model.will("Hello.", "It is quince.", "SAFE")
    assert "not supposed to" in alice.say("Hi")
    alice.say("/remember sensitive: my locker code is quince")
    assert alice.say("What is my locker code?") == "It is quince." and len(judge.requests) == 1


def test_a_lower_judge_and_summariser_get_no_hidden_name(start_world, add_model):
    world = start_world(SAFETY_FILTER_ENABLED="true", EMMA_MODEL_CONTEXT="4096")
    alice = world.add_person("Alice")
    helper = add_model(world, "helper", purposes=["judge", "background"], clearance="private")
    alice.request("POST", "/v1/entities", {"type": "person", "name": "Doctor Hallgrim", "sensitivity": "sensitive"})
    helper.behave, world.model.behave = (lambda body: "SAFE"), (lambda body: "Ask Doctor Hallgrim.")

    def is_summarised():
        alice.say("And so on. " * 150, via="voice", chat="kitchen")
        return any("running summary" in shown(body) for body in helper.requests)

    eventually(is_summarised)
    assert "Ask " in json.dumps(helper.requests) and "Hallgrim" not in json.dumps(helper.requests)


def test_the_model_for_pictures_answers_when_the_chosen_one_cannot_see(world, alice, model, add_model):
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    picture = {"type": "input_image", "image_url": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
    model.behave = lambda body: Reply("image input is not supported", status=400) if "image_url" in shown(body) else "?"

    def ask(text, *parts):
        content = [{"type": "input_text", "text": text}, *parts]
        body = {"input": [{"role": "user", "content": content}], "conversation": "talk"}
        return alice.request("POST", "/v1/responses", body).text

    assert "no_vision" in ask("What is this?", picture)
    eyes = add_model(world, "eyes", purposes=["pictures"], clearance="private")
    eyes.behave = lambda body: "A locker."
    alice.say("/remember sensitive: my locker code is quince")
    assert "A locker." not in ask("Hello")
    assert "no_vision" in ask("My card 4111 1111 1111 1111", picture) and eyes.requests == []
    assert "A locker." in ask("Is this my locker?", picture)
    assert "A locker." in ask("What is its code?") and "image_url" in eyes.last_prompt
    assert "quince" not in json.dumps(eyes.requests)


def test_a_chat_is_named_by_the_background_model(world, alice, model, add_model):
    add_model(world, "small", purposes=["background"]).will("A title")
    assert alice.say("### Task: name this chat", via="openwebui") == "A title" and model.requests == []


def test_an_added_model_embeds_within_its_clearance_and_does_not_chat(world, alice, add_model):
    vectors = add_model(world, "vectors", clearance="private")
    world.restart(EMMA_EMBEDDING="vectors")
    alice.say("/remember sensitive: my locker code is quince")
    alice.say("/remember my bike is blue")
    eventually(lambda: "my bike is blue" in json.dumps(vectors.embedded))
    alice.say("Is 4111 1111 1111 1111 my card?")
    alice.say("And the other?")
    assert "quince" not in json.dumps(vectors.embedded) and "4111" not in json.dumps(vectors.embedded)
    assert listed(alice) == ["emma"] and alice.complete("Hi", {"model": "vectors"}).status_code == 404
    with pytest.raises(EmmaError, match="setting"):
        world.admin("models.remove", name="vectors")
