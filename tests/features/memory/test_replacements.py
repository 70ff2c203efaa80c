import pytest

from emma.app.selftest.model import Reply
from emma.base.ids import new_id
from tests.features.memory.test_commands import confirm, saved_id
from tests.helpers import files_holding

MARK = "(a newer note replaces this)"
LOW = {"via": "telegram"}


@pytest.mark.parametrize(
    ("old", "new", "unrelated"),
    [
        ("I live in Tokyo", "I moved to Osaka", "My sister lives in Nara"),
        ("Kari lives in Oslo", "Kari has just moved to Bodø", "Kari wants to move to Rome"),
        ("I work at Acme", "I started working at Globex", "I work at home on Fridays"),
        ("The gate code is 1234", "The gate code is 9876", "The gate code is on the fridge"),
        ("My dentist is Dr Holm", "My new dentist is Dr Lie", "My dentist is on holiday"),
        ("The spare key is under the gnome", "The spare key is now in the shed", "The spare key is now rusty"),
        ("Choir is on Mondays", "Choir has been moved to Friday", "Choir is fun"),
        ("I eat meat", "I no longer eat meat", "My son no longer eats meat"),
        ("I smoke", "I quit smoking", "I quit chess"),
        ("Jeg bor i Oslo", "Jeg har flyttet til Bergen", "Jeg bor også i Lofoten"),
        ("東京に住んでいます", "大阪に引っ越しました", "姉は奈良に住んでいます"),
        ("我住在台北", "我搬到台南了", "我媽媽住在花蓮"),
        ("ฉันทำงานที่ธนาคาร", "ฉันย้ายไปทำงานที่โรงแรมแล้ว", "แม่ทำงานที่ตลาด"),
    ],
)
def test_a_fact_replaces_its_forerunner_and_nothing_else_with_no_model(world, alice, old, new, unrelated):
    alice.say(f"/remember {old}", **LOW)
    assert "replace" not in alice.say(f"/remember {unrelated}", **LOW)
    assert f"“{new}” seems to replace “{old}”" in alice.say(f"/remember {new}", **LOW)
    assert world.model.requests == []
    prompt = alice.say("hello", **LOW)
    assert (prompt.count(MARK), f"{old} {MARK}" in prompt) == (1, True)


def test_facts_that_are_merely_alike_both_stand(alice):
    for fact in ("I am allergic to nuts", "I am allergic to penicillin", "My son is Leo", "My son is Max"):
        assert "replace" not in alice.say(f"/remember {fact}", **LOW)


def test_retiring_forgets_the_old_fact_and_rejecting_keeps_both(world, alice, bob):
    town = f"Town{new_id(6)}"
    alice.say(f"/remember I live in {town}", **LOW)
    receipt = alice.say("/remember I moved to Osaka", **LOW)
    assert "Nothing of yours" in confirm(bob, receipt, **LOW)
    assert confirm(alice, receipt, **LOW) == "Forgotten."
    assert files_holding(world.folder, town) == []
    receipt = alice.say("/remember I live in Nara", **LOW)
    assert "keep both" in alice.say(f"/reject {receipt.split()[-1].rstrip('.')}", **LOW)
    assert MARK not in alice.say("hello", **LOW)


def test_moving_back_turns_the_mark_round(alice):
    for fact in ("I live in Tokyo", "I moved to Osaka", "I live in Tokyo"):
        alice.say(f"/remember {fact}", **LOW)
    prompt = alice.say("hello", **LOW)
    assert (prompt.count(MARK), f"Osaka {MARK}" in prompt) == (1, True)


def test_forgetting_the_middle_of_a_chain_keeps_the_first_marked(alice):
    for fact in ("I live in Tokyo", "I moved to Osaka", "I moved to Nara"):
        receipt = alice.say(f"/remember {fact}", **LOW)
    confirm(alice, receipt, **LOW)
    assert f"Tokyo {MARK}" in alice.say("hello", **LOW)


@pytest.mark.parametrize("change", ["/undo", "/correct {old} I like tea", "/forget {old}"])
def test_the_offer_goes_when_either_note_does(alice, change):
    old = saved_id(alice, "/remember I live in Tokyo", **LOW)
    alice.say("/remember I moved to Osaka", **LOW)
    assert "Tokyo" in alice.say("/confirm", **LOW)
    alice.say(change.format(old=old), **LOW)
    assert "Nothing is waiting" in alice.say("/confirm", **LOW)
    assert MARK not in alice.say("hello", **LOW)


def test_a_save_through_the_api_is_noticed_and_offered_in_the_next_chat(alice, notes, model):
    notes.add("memories", "private", text="I live in Tokyo")
    assert "replace" not in alice.say("/remember I moved to Kobe", **LOW)
    alice.say("/undo", **LOW)
    notes.add("memories", text="I moved to Osaka")
    model.behave = lambda _: "Hello."
    assert alice.say("hello", **LOW) == "Hello."
    assert "seems to replace “I live in Tokyo”" in alice.say("hello")
    assert alice.say("hello") == "Hello."


def test_a_run_does_not_wait_for_an_offer(alice, notes):
    for text in ("I live in Tokyo", "I moved to Osaka"):
        notes.add("memories", text=text)
    run = alice.request("POST", "/v1/runs", {"input": "hello"}).json()["run_id"]
    events = alice.request("GET", f"/v1/runs/{run}/events").text
    assert ("seems to replace" in events, "approval.request" in events) == (True, False)


def test_the_model_can_only_propose_to_correct_or_forget(alice, model):
    def model_asks(**arguments):
        model.will(Reply(calls=[("propose_memory", arguments)]), "Done!")
        return alice.say("please", **LOW)

    alice.say("/remember my bike is blue", **LOW)
    alice.say("/remember private: my kayak is green")
    reply = model_asks(old="2027-01-04: my bike is blue", text="my bike is red")
    assert "Change “my bike is blue” to “my bike is red”?" in reply
    assert "blue" in alice.say("/memories")
    assert "Corrected" in confirm(alice, reply, **LOW)
    assert model_asks(old="my kayak is green") == "Done!"
    reply = model_asks(old="bike")
    assert "bike is red" in alice.say("/memories")
    confirm(alice, reply, **LOW)
    assert "bike" not in alice.say("/memories")
    assert "Remember this? I like tea" in model_asks(old="none", text="I like tea")
