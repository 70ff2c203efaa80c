"""Forgetting and relabelling take what they should, and nothing else."""

import pytest

from tests.features.memory.test_commands import saved_id
from tests.helpers import transcript
from tests.web.visitors import Visitor

RECIPE = "You need:\n1. Milk\n2. Eggs\n3. Flour\nWhisk them, and fry thinly."


@pytest.mark.parametrize("recipe_first", [True, False])
def test_forgetting_a_list_leaves_an_unrelated_recipe(alice, model, recipe_first):
    def ask(question, answer, session):
        model.will(answer)
        alice.say(question, headers={"X-Hermes-Session-Id": session})

    if recipe_first:
        ask("How do I make pancakes?", RECIPE, "recipe")
    note = saved_id(alice, "/remember Shopping list:\n1. Milk\n2. Eggs")
    if not recipe_first:
        ask("How do I make pancakes?", RECIPE, "recipe")
    ask("What is on my shopping list?", "Here it is:\n1. Milk\n2. Eggs", "list")
    assert alice.say(f"/forget {note}") == "Forgotten."
    assert transcript(alice, "recipe")[1] == RECIPE
    assert "Milk" not in transcript(alice, "list")[1]


def test_erasing_a_member_who_asked_a_short_question_leaves_the_answers_to_others(world, alice, bob, model):
    group = {"via": "telegram", "chat": "family", "group": True}
    model.will("Whenever you like.", "Dinner is at seven.")
    alice.say("Dinner?", **group)
    bob.say("When do we eat?", **group)
    world.admin("data.erase", name=alice.name)
    bob.say("Thanks", **group)
    assert "Dinner is at seven." in model.last_prompt and "Whenever" not in model.last_prompt


@pytest.fixture
def phone_only(world):
    person = world.stranger(f"Kim {len(world.admin('people.listing'))}")
    (person.id,) = world.admin("people.add", names=[person.name])
    world.admin("people.bind", name=person.name, channel="telegram", subject=person.subjects["telegram"])
    return person


def test_nobody_can_label_a_note_out_of_their_own_reach(phone_only, alice):
    def label_private(person):
        person.say("/remember the bike is blue", via="telegram")
        return person.say("/label that private", via="telegram")

    assert "Nothing was changed" in label_private(phone_only)
    assert "Nothing was changed" in phone_only.say("/remember private: the car is red", via="telegram")
    assert "bike" in phone_only.say("/memories", via="telegram")
    assert label_private(alice) == "That is now private."
    assert "bike" in alice.say("/memories")


def test_a_person_whose_only_cleared_way_in_is_a_key_is_told_of_places(world, phone_only):
    (phone_only.key,) = world.admin("keys.add", names=[phone_only.name])
    receipt = phone_only.say("/remember the wifi password: Zk39-tulip-Qx71", via="telegram")
    assert "`emma chat /login`" in receipt and "personal key" not in receipt
    assert "Zk39" in Visitor.by_chat(phone_only).read("memories")


def test_a_receipt_points_only_to_a_page_that_shows_the_note(phone_only, alice):
    note = "/remember the wifi password: Zk39-tulip-Qx71"
    assert "Saved as open" in phone_only.say(note, via="telegram")
    assert "Zk39-tulip-Qx71" in Visitor.by_chat(phone_only, "telegram").read("memories")
    assert "above what this chat may show" in (receipt := alice.say(note, via="telegram")) and "/login" not in receipt
    assert "Zk39" not in Visitor.by_chat(alice, "telegram").read("memories")
    assert "Zk39" in Visitor.by_chat(alice).read("memories")
