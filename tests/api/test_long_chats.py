"""Of a long Open WebUI chat, only the end is read."""

from itertools import count

import pytest

from emma.app.selftest.model import shown
from tests.helpers import transcript


@pytest.fixture
def chat(start_world):
    """Returns a function that goes on with a chat which has been summarised, and gives the model's prompt."""
    world, numbers = start_world(EMMA_MODEL_CONTEXT="4096"), count()
    world.model.behave = lambda body: "Of otters." if "running summary" in shown(body) else f"Reply {next(numbers)}."

    def say(text):
        say.messages.append({"role": "user", "content": text})
        reply = say.alice.say(say.messages, via="openwebui", chat="long")
        say.messages.append({"role": "assistant", "content": reply})
        return next(shown(body) for body in reversed(world.model.requests) if "running summary" not in shown(body))

    say.world, say.alice, say.messages = world, world.add_person("Alice"), [{"role": "system", "content": "Be brief."}]
    for number in range(12):
        say(f"Part {number}. " + "And so on. " * 100)
    return say


def test_only_the_end_is_read_and_the_model_is_given_as_much_as_before(chat):
    chat.messages[1]["role"] = "nobody"  # Reading it would refuse the request.
    prompt = chat("What came before?")
    assert all(part in prompt for part in ("Be brief.", "Of otters.", "Part 11.", "What came before?"))
    assert transcript(chat.alice) == [message["content"] for message in chat.messages[1:]]
    chat.world.restart()
    assert chat.alice.complete(chat.messages[:-1], via="openwebui", chat="long").status_code == 400


def test_edits_and_commands_still_act_on_the_whole_chat(chat):
    for _ in range(5):
        chat("/whoami")
    assert "Of otters." in chat("/retry")
    assert "Of otters." in chat("Go on.")
    del chat.messages[3:]
    prompt = chat("An edit of the second question.")
    assert "Part 0." in prompt and "Of otters." not in prompt
    chat("/new")
    assert "Part 0." not in chat("A new subject.")
