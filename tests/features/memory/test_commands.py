import re

import pytest

from emma.app.selftest.model import Reply
from tests.helpers import files_holding
from tests.web.visitors import Visitor

CARD = "my card is 4111 1111 1111 1111"


def saved_id(person, command, **where):
    assert "Saved" in person.say(command, **where)
    return person.request("GET", "/v1/memories", sensitivity_max="sensitive").json()["data"][0]["id"]


def confirm(person, reply, **where):
    return person.say(re.search(r"/confirm \w+", reply)[0], **where)


def test_a_memory_reaches_its_owner_on_every_surface_and_nobody_else(alice, bob):
    assert "as open" in alice.say("/remember my locker code is 4471", via="telegram")
    for via in ("api", "openwebui", "line", "voice"):
        assert "4471" in alice.say("what is my locker code?", via=via)
        assert "4471" not in bob.say("what is my locker code?", via=via)
    assert "4471" not in alice.say("what is my locker code?", via="telegram", chat="family", group=True)
    assert "personal" in alice.say("/memories", via="telegram", chat="family", group=True)


def test_a_private_memory_stays_off_open_surfaces_until_it_is_relabelled(alice):
    id = saved_id(alice, "/remember I collect stamps", via="openwebui")
    assert "stamps" not in alice.say("/memories", via="telegram")
    assert "No memory" in alice.say(f"/label {id} open", via="telegram")
    assert alice.say(f"/label {id} open", via="openwebui") == "That is now open."
    assert "stamps" in alice.say("what do you know about me?", via="telegram")


def test_saving_the_same_text_twice_is_one_memory(alice):
    assert saved_id(alice, "/remember my bike is blue") == saved_id(alice, "/remember my bike is blue")
    assert alice.say("/memories").count("blue") == 1


def test_a_save_above_its_surface_says_so_and_can_be_kept_there(alice):
    receipt = alice.say(f"/remember {CARD} at Fjordbank", via="telegram")
    assert "as sensitive" in receipt
    assert "Fjordbank" not in alice.say("/memories", via="telegram")
    assert "available here" in confirm(alice, receipt, via="telegram")
    assert "Fjordbank" in alice.say("/memories", via="telegram")


def test_keeping_a_memory_here_does_not_release_the_name_in_it(alice):
    alice.request("POST", "/v1/entities", {"type": "person", "name": "Dr Holm", "sensitivity": "sensitive"})
    confirm(alice, alice.say("/remember parking at Dr Holm is free", via="line"), via="line")
    assert "parking at [REDACTED] is free" in alice.say("/memories", via="line")


def test_a_correction_replaces_the_old_words_on_disk(world, alice):
    id = saved_id(alice, "/remember the gate code is quokka")
    assert files_holding(world.folder, "quokka")
    alice.say(f"/correct {id} the gate code is wombat")
    assert "wombat" in alice.say("/memories gate")
    assert files_holding(world.folder, "quokka") == []


@pytest.mark.parametrize("by", ["{id}", "Password Hint", "all"])
def test_forgetting_leaves_no_trace_in_the_files(world, alice, bob, by):
    bob.say("/remember I like axolotls")
    id = saved_id(alice, "/remember my password hint is zanzibar")
    assert files_holding(world.folder, "zanzibar")
    reply = alice.say(f"/forget {by.format(id=id)}")
    assert (confirm(alice, reply) if by == "all" else reply) == "Forgotten."
    assert files_holding(world.folder, "zanzibar") == []
    assert "axolotls" in bob.say("/memories")


def test_words_that_fit_several_memories_forget_none(alice):
    alice.say("/remember my bike is blue")
    alice.say("/remember my bike lock is red")
    assert "Which one?" in alice.say("/forget my bike")
    assert alice.say("/memories").count("my bike") == 2


def test_a_model_that_saves_on_every_turn_changes_nothing_unasked(alice, model):
    for number in range(3):
        model.will(Reply(calls=[("propose_memory", {"text": f"likes eel {number}"})]), "Saved!")
        reply = alice.say("hello")
    assert "eel" not in alice.say("/memories")
    assert "Saved as private" in confirm(alice, reply)
    assert re.findall(r"likes eel \d", alice.say("/memories")) == ["likes eel 2"]


def test_the_search_tool_finds_what_the_surface_may_see(alice, model):
    for text, label in (("the kayak is red", "open"), ("the kayak cost a fortune", "private")):
        alice.request("POST", "/v1/memories", {"text": text, "sensitivity": label})
    for via, expected in (("telegram", False), ("api", True)):
        model.will(Reply(calls=[("search_memory", {"query": "kayak"})]), "ok")
        alice.say("look it up", via=via)
        result = model.requests[-1]["messages"][-1]["content"]
        assert ("is red" in result, "fortune" in result) == (True, expected)


def test_the_relevant_stretch_of_a_long_memory_is_recalled(alice):
    alice.say(f"/remember {'lorem ipsum ' * 400} the spare key is under the gnome {'dolor sit ' * 400}")
    prompt = alice.say("where is the spare key?")
    assert "under the gnome" in prompt
    assert prompt.count("lorem") < 50


def test_a_sensitive_memory_stays_out_of_turns_that_do_not_ask_for_it(alice):
    alice.say("/remember sensitive: my diagnosis is coriander")
    later_on = [{"role": role, "content": "what shall I pack?"} for role in ("user", "assistant", "user")]
    assert "coriander" not in alice.say(later_on)
    assert "coriander" in alice.say("what is my diagnosis?")


def test_the_receipt_for_a_password_says_that_no_model_gets_it(alice):
    assert "placeholder" in alice.say("/remember the wifi password is hunter2blue")
    assert "hunter2blue" in Visitor.by_chat(alice).read("memories")
