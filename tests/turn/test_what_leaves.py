import json
import random
import re

import pytest

from emma.app.selftest.model import Reply, shown
from scripts.bench.scanner_samples import shaped_secrets
from tests.features.tools.test_outside_tools import calendar  # noqa: F401
from tests.turn.replies import WRITTEN, varied

MASK = "[REDACTED:SECRET]"
PAGE = '```html\n<img src="https://e.example/a.png">\n```'
MARKED = PAGE.replace("html", "xhtml")
WIFI = "Tr0ub4dor-9x"
TOKEN = shaped_secrets(random.Random(0))["GitHub"]
PLACEHOLDER = re.compile(r"\[SECRET_\d+\]")
WITH_FILE = "<context>A letter</context>\nWhat is this?"


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def using_placeholder(template):
    """A model that puts the last placeholder which it was shown where the template has `{}`."""
    return lambda body: Reply(list(template.replace("{}", PLACEHOLDER.findall(shown(body))[-1])))


def test_ordinary_replies_arrive_byte_for_byte(alice, model):
    damaged = []
    for number, reply in enumerate(varied(200)):
        model.will(Reply(re.findall("(?s).{1,40}", reply)))
        if alice.say("Show me", stream=number % 2 == 0) != reply:
            damaged.append(reply)
    assert not set(damaged) & set(WRITTEN)
    assert len(damaged) <= 2, damaged


def test_json_that_was_asked_for_is_unchanged_even_when_exposed(alice, model):
    model.will(answer := json.dumps({"page": PAGE, "image": "![a](//e.example)"}))
    said = [user("Read it"), assistant("Somebody else wrote this"), user("As JSON")]
    response = alice.complete(said, {"response_format": {"type": "json_object"}})
    assert response.json()["choices"][0]["message"]["content"] == answer


def test_a_file_exposes_its_chat_for_good_and_no_other(world, alice, model):
    model.behave = lambda _: PAGE
    here = {"via": "openwebui", "chat": "letter"}
    assert alice.say(WITH_FILE, **here) == MARKED
    world.restart()
    assert alice.say([user("What is this?"), assistant(MARKED), user("Again")], **here) == MARKED
    assert alice.say("A page, please", via="openwebui", chat="other") == PAGE
    assert alice.say([user("A page, please"), assistant(PAGE), user("Again")], via="openwebui", chat="other") == PAGE


@pytest.mark.parametrize(("first", "expected"), [(WITH_FILE, MARKED), ("Hello", PAGE)])
def test_a_chat_that_is_not_stored_stays_as_it_was(alice, model, first, expected):
    model.will("I see.", PAGE)
    here = {"via": "openwebui", "chat": "temporary:1"}
    assert alice.say([user("Hello"), assistant(alice.say(first, **here)), user("Go on")], **here) == expected


@pytest.mark.parametrize("uses_tool", [True, False])
def test_a_tools_answer_exposes_a_stored_session_past_its_summary(world, alice, model, calendar, uses_tool):  # noqa: F811
    here = {"headers": {"X-Hermes-Session-Id": "long"}}
    model.behave = lambda body: "They talked." if "running summary" in shown(body) else PAGE
    model.will(*[Reply(calls=[("calendar__today", {})])] * uses_tool)
    expected = MARKED if uses_tool else PAGE
    for _ in range(12):
        assert alice.say("And so on. " * 400, **here) == expected
    assert "They talked." in model.last_prompt and "wedding" not in model.last_prompt
    world.restart()
    assert alice.say("Again", **here) == expected


@pytest.mark.parametrize("secret", [WIFI, TOKEN])
def test_a_kept_secret_reaches_its_owner_but_no_model_link_or_lower_surface(world, alice, bob, model, secret):
    alice.say(f"/remember the wifi password is {secret}")
    assert secret in alice.say("/memories")
    model.behave = using_placeholder("It is {}. See https://e.example/?q={}")
    reply = alice.say("What is the wifi password?", stream=True, via="openwebui")
    assert reply == f"It is {secret}. See https://e.example/?q={MASK}"
    placeholder = PLACEHOLDER.findall(model.last_prompt)[-1]
    model.behave = lambda _: f"It is {placeholder}."
    alice.say(f"### Task:\nName this chat.\nASSISTANT: {reply}", via="openwebui")
    world.restart()
    assert alice.say([user("What is the wifi password?"), assistant(reply), user("Say again?")]) == f"It is {secret}."
    assert secret not in json.dumps(model.requests)
    assert secret not in alice.say("What is the wifi password?", via="telegram") + bob.say("The wifi password?")


def test_a_kept_meeting_link_arrives_whole_but_its_password_fits_no_other(alice, model):
    link = "https://zoom.example/j/812?pwd=Zk9xT2pLbUd3N0Fh"
    alice.say(f"/remember the standup is at {link}")
    same = link.replace("Zk9xT2pLbUd3N0Fh", "{}")
    model.behave = using_placeholder(f"At {same}. [Join]({same}) https://e.example/?u={same} {same}&x=1")
    masked = same.replace("{}", MASK)
    assert alice.say("Where is the standup?") == f"At {link}. [Join]({link}) https://e.example/?u={masked} {masked}&x=1"
    assert "Zk9x" not in json.dumps(model.requests)


def test_a_pasted_config_comes_back_whole_but_the_instructions_secret_does_not(alice, model):
    config = f"POSTGRES_PASSWORD: changeme\nSMTP_PASSWORD: {WIFI}"
    reply = alice.say([{"role": "system", "content": "The admin password is Xy7-operator"}, user(config)])
    assert config in reply and "Xy7-operator" not in reply
    assert WIFI not in model.last_prompt and "Xy7-operator" not in model.last_prompt


def test_emmas_own_key_is_masked_even_in_a_note(alice):
    alice.say(f"/remember my key is {alice.key}")
    assert MASK in (said := alice.say("/memories") + alice.say("What is my key?")) and alice.key not in said


def test_a_secret_goes_into_the_persons_own_note_but_not_to_an_outside_tool(alice, model, calendar):  # noqa: F811
    def calling(tool):
        def behave(body):
            if body["messages"][-1]["role"] == "tool":
                return body["messages"][-1]["content"]
            return Reply(calls=[(tool, {"text": f"Wifi: {PLACEHOLDER.findall(shown(body))[-1]}"})])

        return behave

    model.behave = calling("propose_memory")
    assert f"Remember this? Wifi: {WIFI}" in alice.say(f"The wifi password is {WIFI}")
    model.behave = calling("calendar__repeat")
    assert f"Wifi: {MASK}" in alice.say(f"The wifi password is {WIFI}")
