import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from emma.app.selftest.model import Reply
from tests.helpers import eventually, transcript
from tests.turn.test_what_leaves import assistant, user

HERE = {"via": "telegram", "chat": "7"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("/remeber my code is 4417", "remember"), ("/hlep", "help"), ("/nwe", "new"), ("/memory", "memories")],
)
def test_a_mistyped_command_is_answered_with_the_nearest_and_is_neither_run_nor_sent(alice, model, typed, meant):
    reply = alice.say(typed)
    assert f"Did you mean `/{meant}" in reply and not model.requests
    assert typed not in alice.say([user(typed), assistant(reply), user("Hello")])
    assert "4417" not in alice.say("/memories")


@pytest.mark.parametrize(
    "text", ["/etc/hosts is empty", "/tmp", "/usr is full", "/home", "/shared is full", "/helps.txt"]
)
def test_a_pasted_path_is_ordinary_text(alice, text):
    assert text in alice.say(text)


def test_stop_ends_only_ones_own_reply_and_keeps_what_was_said(alice, bob, model):
    model.will(Reply(["Once upon ", "a time "], gate=threading.Event()))
    with ThreadPoolExecutor() as pool:
        story = pool.submit(alice.say, "A story", stream=True, **HERE)
        eventually(lambda: model.requests)
        assert "not writing" in bob.say("/stop", **HERE) and "not writing" in alice.say(
            "/stop", via="telegram", chat="8"
        )
        assert alice.say("/stop", **HERE) == "Stopped."
        assert story.result().startswith("Once upon ") and story.result().endswith("(Stopped.)")
    eventually(lambda: model.hangups)
    assert transcript(alice) == ["A story", story.result()]


def test_retry_replaces_the_stored_answer(alice, model):
    assert "no message" in alice.say("/retry", **HERE)
    model.will("Hello", "Teal", "Ochre")
    for said in ("Hi", "A colour?"):
        alice.say(said, **HERE)
    assert alice.say("/retry", **HERE) == "Ochre"
    assert "Teal" not in model.last_prompt and "/retry" not in model.last_prompt
    assert transcript(alice) == ["Hi", "Hello", "A colour?", "Ochre"]


def test_retry_after_a_failure_asks_what_failed(alice, bob, model):
    model.will("Hello", Reply("No", status=404), "Ochre")
    alice.say("Hi", **HERE)
    assert not alice.complete("A colour?", **HERE).is_success
    assert "no message" in bob.say("/retry", **HERE)
    assert alice.say("/retry", **HERE) == "Ochre"
    assert transcript(alice) == ["Hi", "Hello", "A colour?", "Ochre"]


def test_retry_in_a_clients_own_history(alice, model):
    said = [user("A colour?"), assistant("Teal"), user("/retry")]
    model.will("Ochre")
    assert alice.say(said) == "Ochre"
    assert "A colour?" in model.last_prompt and "Teal" not in model.last_prompt
    later = alice.say([*said, assistant("Ochre"), user("Why?")])
    assert "Ochre" in later and "Teal" not in later and "/retry" not in later
