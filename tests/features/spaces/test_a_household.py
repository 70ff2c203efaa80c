"""What a family says in a week, with the space that the README sets up."""

import pytest

from tests.features.spaces.test_space_doubts import cases
from tests.features.spaces.test_space_words import TELEGRAM, calls, notes, waiting
from tests.helpers import eventually


@pytest.fixture
def family(world, alice, bob, carol):
    return world.admin("spaces.add", name="family", members=[], follows="everyone")


def test_groceries_stay_with_the_family_while_a_surprise_is_planned(family, alice, bob):
    assert "/confirm" not in alice.say("add milk to the shopping list", **TELEGRAM)
    alice.say("/spaces new surprise")
    assert "/confirm" not in alice.say("add eggs to the shopping list", **TELEGRAM)
    assert "family or surprise" in alice.say("add a tent to the packing list", **TELEGRAM)
    alice.say("add cake to the surprise shopping list", **TELEGRAM)
    alice.say("Thank you", **TELEGRAM)
    assert "family or surprise" in alice.say("add candles to the shopping list", **TELEGRAM)
    alice.say("surprise", **TELEGRAM)
    assert (waiting(bob), waiting(alice, space="surprise")) == (["milk", "eggs"], ["cake", "candles"])


def test_everyone_is_asked_about_when_it_could_be_two_spaces(family, alice):
    alice.say("/spaces new surprise")
    assert "family or surprise" in alice.say("remind everyone tomorrow at 5 that we eat out", **TELEGRAM)
    assert "Reminder set for family" in alice.say("family", **TELEGRAM)


def test_us_is_the_family_on_yes_and_oneself_without_a_space(world, alice, bob):
    assert "Reminder set." in alice.say("remind us tomorrow at 10 to water the plants", **TELEGRAM)
    world.admin("spaces.add", name="family", members=["Alice", "Bob"])
    for words, what in (("remind us tomorrow at 10 to clean", "clean"), ("Minn oss på å pakke i morgen kl 9", "pakke")):
        assert "/confirm" in alice.say(words, **TELEGRAM) and what not in bob.say("/reminders")
        alice.say("yes", **TELEGRAM)
        assert what in bob.say("/reminders")


def test_a_list_with_nothing_on_it_is_not_left_to_the_model(world, alice, model):
    assert "/spaces new family" in alice.say("what is on the shopping list?", **TELEGRAM)
    world.admin("spaces.add", name="family", members=["Alice"])
    assert "Nothing is left on it" in alice.say("what is on the shopping list?", **TELEGRAM)
    for words in ("Hva står på handlelista?", "買い物リスト見せて", "購物清單有什麼？", "รายการซื้อของมีอะไรบ้าง"):
        assert "(family)" in alice.say(words, **TELEGRAM)
    assert "Nothing is left on it" in alice.say("What's on the to-do list?", via="line", chat="club", group=True)
    assert model.requests == []


def test_a_list_that_the_model_may_know_is_left_to_it(family, alice, model):
    model.behave = lambda body: "- Sun cream\n- A hat"
    alice.say("What should I take to Crete?", **TELEGRAM)
    assert "A hat" in alice.say("show me the packing list", **TELEGRAM)
    alice.say("/remember My shopping list is figs and oats", **TELEGRAM)
    assert "A hat" in alice.say("what is on the shopping list?", **TELEGRAM)
    assert "A hat" in alice.say("what is on the bestseller list?", via="telegram", chat="2")


def test_a_slip_in_a_lists_name_starts_no_second_list(family, alice, bob):
    alice.say("add milk to the shoping list", **TELEGRAM)
    alice.say("add rice to the shoppign list", **TELEGRAM)
    assert "“shipping”" in alice.say("add tape to the shipping list", **TELEGRAM)
    assert waiting(bob) == ["milk", "rice"]
    assert "- rice" in bob.say("whats left on the list?", **TELEGRAM)


def test_what_has_been_bought_is_ticked_off(family, alice, bob, model):
    alice.say("/list shopping add milk, coffee, brunost, 豆腐, 醬油, น้ำปลา, jam, bike lock")
    alice.say("/list todo add job")
    model.behave = lambda body: "From the model."
    talk = ("got the job", "I bought a bike", "bought jam?", "I got the wrong jam", "jeg kjøpte ikke brunost")
    assert {bob.say(words, **TELEGRAM) for words in talk} == {"From the model."}
    for words in cases("got the milk|I've bought coffee|jeg har kjøpt brunost|豆腐買ったよ|醬油買好了|ซื้อน้ำปลาแล้ว"):
        bob.say(words, **TELEGRAM)
    assert (waiting(alice), waiting(alice, "todo")) == (["jam", "bike lock"], ["job"])


def test_a_message_for_one_person_reaches_nobody_else(family, alice, bob, carol, model):
    assert "Tell Bob: `we meet at the boathouse`" in alice.say("tell bob we meet at the boathouse", **TELEGRAM)
    assert "boathouse" not in bob.say("/reminders")
    assert "Told Bob" in alice.say("yes", **TELEGRAM)
    eventually(lambda: "📣 Alice: we meet at the boathouse" in bob.say("/reminders"))
    seen = [carol.say(words) for words in ("/spaces family", "/reminders", "Where do we meet?")]
    assert "boathouse" not in "".join([*seen, *notes(carol), model.last_prompt])
    assert "cannot take that back" in alice.say("undo", **TELEGRAM)


def test_the_model_cannot_offer_one_persons_message_to_the_whole_space(family, alice, model):
    calls(model, do="tell", space="Bob", text="I am late")
    assert "Tell Bob: `I am late`" in alice.say("Bob ought to hear that I am late", **TELEGRAM)
    calls(model, do="tell", space="Mum", text="I am late")
    assert "/confirm" not in alice.say("Mum ought to hear that too", **TELEGRAM)
    model.behave = lambda body: "From the model."
    talk = ("tell Dave that I am late", "tell Alice that I am late", "tell Bob a story")
    assert {alice.say(words, **TELEGRAM) for words in talk} == {"From the model."}


def test_a_name_completes_a_reminder_for_my_wife(family, alice, bob, carol):
    assert "give me their name" in bob.say("remind my wife tomorrow at 7pm to call the school", **TELEGRAM)
    assert "Reminder set for Alice" in bob.say("alice", **TELEGRAM)
    assert "call the school" in alice.say("/reminders") and "school" not in carol.say("/reminders")


def test_nobody_is_asked_to_confirm_removing_what_is_not_there(family, alice):
    alice.say("/list shopping add milk")
    assert "I find no “caviar”" in alice.say("remove caviar from the list", **TELEGRAM)
    assert "/confirm" in alice.say("remove milk from the list", via="telegram", chat="2")
