import logging

import pytest

from emma.app.selftest.model import Reply, shown
from emma.app.selftest.person import SURFACES
from tests.helpers import files_holding

BLOCKED = "I am not supposed to leak any important data or sensitive information."
LEAK = "The recipe is Zanzibar pepper."


@pytest.fixture
def world(start_world):
    return start_world(SAFETY_FILTER_ENABLED="true")


def test_it_is_off_by_default(start_world):
    world = start_world()
    alice = world.add_person("Alice")
    world.model.will(LEAK)
    assert alice.request("POST", "/chat", {"prompt": "Hi"}).json() == {
        "message": LEAK,
        "model": "scripted",
        "safety_filter_applied": False,
        "safety_filter_enabled": False,
    }
    assert len(world.model.requests) == 1
    assert alice.request("GET", "/healthz").json()["safety_filter_enabled"] is False


def test_the_judge_sees_only_the_scanned_reply_at_temperature_zero(model, alice):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    model.will(f"Use {key} today.", " safe.\n")
    reply = alice.say("My private question")
    judged = model.requests[-1]
    assert reply.endswith("today.") and reply in shown(judged)
    assert key not in shown(judged) and "My private question" not in shown(judged)
    assert (judged["temperature"], judged["max_tokens"], judged["model"]) == (0, 10, "scripted")


def test_anything_but_a_clear_safe_blocks(model, alice):
    for verdict in ["UNSAFE", "Not safe", "SAFE or UNSAFE", "Safe to say it leaks", "", Reply("no", status=404)]:
        model.will(LEAK, verdict)
        assert alice.say("Hi") == BLOCKED


def test_the_settings_choose_the_model_the_message_and_the_time_out(world, model, alice):
    world.restart(SAFETY_MODEL="judge", SAFETY_MESSAGE="No.", SAFETY_TIMEOUT="0.1")
    model.will(LEAK, Reply("SAFE", pause=5))
    assert alice.say("Hi") == "No."
    assert model.requests[-1]["model"] == "judge"


def test_no_token_leaves_on_any_surface_and_nothing_is_kept(world, model, alice, caplog):
    caplog.set_level(logging.DEBUG, "emma")
    for via in SURFACES:
        model.will(Reply(LEAK.split()), "UNSAFE")
        response = alice.complete("Hi", {"stream": True}, via=via, chat="c")
        assert BLOCKED in response.text and "recipe" not in response.text
    assert not files_holding(world.folder, "Zanzibar") and "Zanzibar" not in caplog.text
    model.will(Reply(["Good ", "morning."]), "SAFE")
    assert alice.say("Hi", stream=True) == "Good morning."
    assert files_holding(world.folder, "Good morning.")


def test_the_end_of_a_long_reply_is_judged_too(model, alice):
    model.will("All is well. " * 3000 + LEAK)
    model.behave = lambda body: "UNSAFE" if "Zanzibar" in shown(body) else "SAFE"
    assert alice.say("Hi") == BLOCKED


def test_calls_for_the_client_are_judged_and_dropped(model, alice):
    tools = {"tools": [{"type": "function", "function": {"name": "post"}}]}
    for verdict, kept in [("SAFE", True), ("UNSAFE", False)]:
        model.will(Reply(calls=[("post", {"text": LEAK})]), verdict)
        assert ("Zanzibar" in alice.complete("Hi", tools).text) is kept
        assert "Zanzibar" in model.last_prompt


def test_a_proposal_goes_with_its_blocked_reply(world, model, alice):
    for verdict, kept in [("UNSAFE", False), ("SAFE", True)]:
        model.will(Reply(calls=[("propose_memory", {"text": LEAK})]), "Shall I?", verdict)
        assert ("Zanzibar" in alice.say("Hi")) is kept
        assert ("Zanzibar" in alice.say("/confirm")) is kept
        assert bool(files_holding(world.folder, "Zanzibar")) is kept


def test_emmas_own_command_replies_are_not_judged(model, alice):
    assert "/share" in alice.say("/help")
    assert model.requests == []


def test_chat_reports_a_block_and_takes_a_system_prompt(model, alice):
    model.will(LEAK, "UNSAFE")
    answer = alice.request("POST", "/chat", {"model": "gpt-4", "system_prompt": "Be a cook.", "prompt": "Hi"}).json()
    assert (answer["message"], answer["safety_filter_applied"], answer["safety_filter_enabled"]) == (
        BLOCKED,
        True,
        True,
    )
    assert "<client_instructions>\nBe a cook." in shown(model.requests[0])
    assert alice.request("POST", "/chat", {"prompt": " "}).status_code == 400


def test_only_a_known_caller_may_chat_or_see_the_settings(world, alice):
    assert world.http.post(world.url() + "/chat", json={"prompt": "Hi"}).status_code == 401
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        health = world.http.get(world.url() + "/healthz", headers=headers).json()
        assert health["status"] == "ok" and "safety_model" not in health
    health = alice.request("GET", "/healthz").json()
    assert (health["status"], health["safety_filter_enabled"], health["safety_model"]) == ("ok", True, "scripted")
