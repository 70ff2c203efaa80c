"""A model is sent nothing above its clearance, by any way in."""

import json
import re

import pytest

from emma.app.selftest.model import Reply, shown
from tests.features.tools.calendar_server import Calendar
from tests.helpers import eventually, later, transcript

CARD = "4111 1111 1111 1111"
DOWN = Reply(status=404)


class Chat:
    """A client that keeps the conversation itself, as Open WebUI does."""

    def __init__(self, person, **where):
        self.person, self.where, self.messages = person, where, []

    def say(self, text, model, **fields):
        self.messages.append({"role": "user", "content": text})
        response = self.person.complete(self.messages, {"model": model, **fields}, **self.where)
        assert response.is_success, response.text
        self.messages.append(response.json()["choices"][0]["message"])
        return self.messages[-1]["content"]


def in_session(person, text, model, session="talk", **where):
    body = {"input": text, "conversation": session, "model": model}
    response = person.request("POST", "/v1/responses", body, **where)
    assert response.is_success, response.text
    return response.json()["output"][-1]["content"][0]["text"]


def sent_to_lower_models(world, add_model, clearance, secret):
    """Lives through a day with a secret one level above `clearance`, and returns what each model was sent."""
    alice, above = world.add_person("Alice"), {"open": "private", "private": "sensitive"}[clearance]
    cloud = add_model(world, "cloud", clearance=clearance)
    helper = add_model(world, "helper", clearance=clearance, purposes=["judge", "background", "fallback"])
    cloud.behave = lambda body: "Fine."
    helper.behave = lambda body: "SAFE"
    world.model.behave = lambda body: "SAFE" if "UNSAFE" in shown(body) else f"Your locker code is {secret}."
    alice.say(f"/remember {above}: my locker code is {secret}")
    alice.say("/remember open: my locker is by the stairs")
    eventually(lambda: helper.requests and any(secret in shown(body) for body in world.model.requests))

    saved, temporary = Chat(alice, via="openwebui", chat="saved"), Chat(alice, via="openwebui", chat="temporary:1")
    for chat in (saved, temporary, Chat(alice)):
        assert secret in chat.say("What is my locker code?", "default")
        chat.say("And where is the locker?", "cloud")
        chat.say("Thanks", "cloud")
    stopped = Chat(alice, via="openwebui", chat="stopped")
    stopped.say("What is my locker code?", "default")
    stopped.messages[-1]["content"] = f"Your locker code is {secret}"
    stopped.say("Go on", "cloud")
    alice.complete(f"### Task: name this chat about {secret}", {"model": "cloud"}, via="openwebui", chat="saved")

    assert secret in in_session(alice, "What is my locker code?", "default")
    cloud.will(Reply(calls=[("search_memory", {"query": "locker code"}), ("search_conversations", {"words": "code"})]))
    in_session(alice, "Look up my locker", "cloud")

    world.model.will(DOWN)
    body = {"input": "What is my locker code?", "conversation": "talk", "model": "default"}
    assert alice.request("POST", "/v1/responses", body).is_success == (clearance == "private")
    return [json.dumps(server.requests) for server in (cloud, helper)]


@pytest.mark.parametrize("clearance", ["open", "private"])
def test_a_lower_model_is_sent_the_same_whatever_lies_above_it(start_world, add_model, clearance):
    settings = {"SAFETY_FILTER_ENABLED": "true", "EMMA_EXTRACT_AFTER": "0.2"}
    sent = [
        sent_to_lower_models(start_world(**settings), add_model, clearance, secret)
        for secret in ("quince-tulip", "a much longer walnut and heron")
    ]
    one, other = (re.sub(r"\b(call_)?[0-9a-f]{8,}\b|\d\d:\d\d", "", " ".join(each)) for each in sent)
    assert "by the stairs" in sent[0][0] and "by the stairs" in sent[0][1]
    assert "quince" not in one
    assert one == other


@pytest.mark.parametrize("store", [True, False])
def test_a_conversation_with_a_lower_model_goes_on(world, alice, add_model, store):
    cloud = add_model(world, "cloud", clearance="open", local=True)
    cloud.will("Noted, it ends in 1111.")
    chat = Chat(alice)
    chat.say(f"My card is {CARD}", "cloud", store=store)
    if store:
        world.restart()
    chat.say("Which card?", "cloud", store=store)
    assert CARD in cloud.last_prompt and "ends in 1111" in cloud.last_prompt


def test_what_a_lower_model_is_told_keeps_its_label_and_its_surface(world, alice, add_model):
    cloud = add_model(world, "cloud", clearance="open", local=True)
    in_session(alice, "I am thinking of resigning", "cloud")
    assert "resigning" in in_session(alice, "Well?", "cloud")
    assert "I am thinking of resigning" in transcript(alice)
    assert alice.request("GET", "/api/sessions/search", q="resigning", via="telegram").json()["data"] == []

    in_session(alice, f"My card is {CARD}", "cloud", "phone", via="telegram")
    assert CARD in in_session(alice, "Well?", "default", "phone", via="telegram")
    assert alice.request("GET", "/api/sessions/search", q="card", via="telegram").json()["data"]
    assert alice.request("GET", "/api/sessions/search", q="card", via="line").json()["data"] == []
    assert cloud.requests


def test_own_words_to_a_higher_model_stay_with_it_on_an_open_surface(world, alice, add_model):
    cloud = add_model(world, "cloud", clearance="private", local=True)
    in_session(alice, "Good morning", "default", via="telegram")
    in_session(alice, f"My card is {CARD}", "default", via="telegram")
    in_session(alice, "Well?", "cloud", via="telegram")
    assert "Good morning" in cloud.last_prompt and "4111" not in cloud.last_prompt


def test_a_summary_made_for_a_higher_model_is_not_sent_to_a_lower(start_world, add_model):
    world = start_world(EMMA_MODEL_CONTEXT="4096")
    alice, cloud = world.add_person("Alice"), add_model(world, "cloud", clearance="private", context=100_000)
    alice.say("/remember sensitive: my locker code is quince")
    world.model.behave = lambda body: "In short: quince." if "running summary" in shown(body) else "It is quince."

    def is_summarised():
        in_session(alice, "What is my locker code? " + "And so on. " * 150, "default")
        return any("In short" in body["messages"][0]["content"] for body in world.model.requests)

    eventually(is_summarised)
    in_session(alice, "Well?", "cloud")
    assert "And so on" in cloud.last_prompt and "quince" not in json.dumps(cloud.requests)


def test_a_reminder_above_the_model_waits_for_a_command(world, alice, add_model):
    cloud = add_model(world, "cloud", clearance="open")
    cloud.behave = lambda body: "Fine."
    alice.say("/model cloud")
    alice.say("/reminders add in 1h call the lawyer")
    with later(hours=2):
        world.restart()
        eventually(lambda: "reminder is waiting" in in_session(alice, "Hello", "emma"))
        assert "call the lawyer" in alice.say("/reminders")
        assert in_session(alice, "Hello", "emma") == "Fine."
    assert "lawyer" not in json.dumps(cloud.requests)


def test_a_scheduled_prompt_goes_to_a_model_that_is_cleared_for_it(world, alice, model, add_model):
    cloud = add_model(world, "cloud", clearance="open")
    alice.say("/model cloud")
    job = {"name": "Plan", "schedule": "every 2h", "prompt": "Plan my talk with the lawyer"}
    job_id = alice.request("POST", "/api/jobs", job).json()["job"]["id"]
    alice.request("POST", f"/api/jobs/{job_id}/run")
    eventually(lambda: model.requests or cloud.requests)
    assert cloud.requests == [] and "lawyer" in model.last_prompt


def test_a_hidden_name_is_redacted_for_a_lower_model(world, alice, add_model):
    cloud = add_model(world, "cloud", clearance="private")
    alice.request("POST", "/v1/entities", {"type": "person", "name": "Doctor Hallgrim", "sensitivity": "sensitive"})
    world.model.behave = lambda body: "I see."
    chat = Chat(alice, via="openwebui", chat="saved")
    chat.say("I met Doctor Hallgrim at noon", "default")
    chat.say("What next?", "cloud")
    assert "at noon" in cloud.last_prompt and "Hallgrim" not in cloud.last_prompt


def test_an_outside_tool_above_a_model_is_not_offered_to_it(world, alice, model, add_model):
    cloud = add_model(world, "cloud", clearance="private")
    with Calendar().serving() as calendar:
        world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization", label="sensitive")
        world.admin("tools.grant", name="calendar", roles=["member"])
        alice.request("PUT", "/v1/tools/calendar/credential", {"secret": "alice-token"})
        for name, server in (("default", model), ("cloud", cloud)):
            server.will(Reply(calls=[("calendar__today", {})]))
            in_session(alice, "What is on today?", name)
    assert "wedding dress" in model.last_prompt and "wedding dress" not in json.dumps(cloud.requests)


def test_the_default_model_has_a_clearance_too(start_world):
    world = start_world(EMMA_MODEL_CLEARANCE="private")
    alice = world.add_person("Alice")
    alice.say("/remember sensitive: my locker code is quince")
    alice.say("/remember my locker is by the stairs")
    assert "stairs" in (reply := alice.say("What is my locker code?")) and "quince" not in reply
    assert "quince" in alice.say("/memories")
