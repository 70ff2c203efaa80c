import asyncio
import json
import threading

import pytest

from emma.app.selftest.model import Reply
from emma.app.selftest.world import World
from emma.features.memory.extractor import UnreadHome
from emma.features.memory.judging import Judging
from emma.features.memory.noticing import question
from emma.features.memory.own_words import reported, statements
from tests.features.memory.test_commands import CARD, confirm
from tests.helpers import eventually, files_holding, later, transcript

FACT = "I am allergic to penicillin"
HERE = {"via": "telegram", "chat": "7"}


def is_noticing(body):
    return "lasting fact" in body["messages"][0]["content"]


def copies_every_line(body):
    return body["messages"][1]["content"] if is_noticing(body) else "OK."


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("emma"), EMMA_EXTRACT_AFTER="0.02", EMMA_EMBEDDING="scripted") as world:
        yield world


@pytest.fixture(autouse=True)
def model(world):
    world.model.behave = copies_every_line
    yield world.model
    settle(world)


def settle(world):
    eventually(lambda: not world.run(world.services.system.read(lambda tx: tx.find(UnreadHome))))


def tell(person, said, **where):
    """Says something, waits until it has been read, and returns the next reply."""
    where = where or HERE
    assert person.say(said, **where) == "OK."
    settle(person.world)
    return person.say("thanks", **where)


def test_a_fact_is_offered_once_and_is_no_memory_until_it_is_confirmed(alice, bob, model):
    offer = tell(alice, f"By the way, {FACT}, so what should I tell the dentist?")
    assert f"Remember this? {FACT}\n" in offer
    assert alice.say("thanks", **HERE) == bob.say("thanks", **HERE) == "OK."
    alice.say("what am I allergic to?", via="line")
    assert "penicillin" not in model.last_prompt + alice.say("/memories")
    assert "Saved as open" in confirm(alice, offer, **HERE)
    assert tell(alice, FACT) == "OK."


def test_a_rejected_offer_is_not_made_again_and_an_ignored_one_lapses(alice):
    alice.say(f"/reject {tell(alice, FACT).split('/confirm ')[1].split()[0]}", **HERE)
    assert tell(alice, FACT) == "OK."
    offer = tell(alice, "I keep bees")
    assert "/learning" not in offer
    with later(days=8):
        assert "Nothing of yours" in confirm(alice, offer, **HERE)


def test_offers_that_get_no_answer_slow_down_and_then_stop(alice):
    assert "bees" in tell(alice, "I keep bees. I play the oboe. I row on Sundays.")
    assert tell(alice, "I collect stamps") == "OK."
    for hours, expected in ((1, "oboe"), (2, "Sundays"), (3, None)):
        with later(hours=hours):
            reply = alice.say("thanks", **HERE)
            assert expected in reply if expected else reply == "OK."
    assert "stamps" in alice.say("/confirm", **HERE)


def test_saving_is_the_persons_own_choice_and_can_be_undone(alice, bob):
    alice.say("/learning save")
    assert tell(alice, FACT) == f"OK.\n\nSaved as open: {FACT}\n/undo takes that back."
    assert FACT in alice.say("/memories")
    assert "Remember this?" in tell(bob, FACT)
    assert "Undone" in alice.say("/undo", **HERE)
    assert FACT not in alice.say("/memories")
    assert [text for text in transcript(alice) if "penicillin" in text] == [FACT]


def test_the_first_fact_that_is_saved_as_private_asks_about_the_messaging_apps(alice):
    alice.say("/learning save")
    receipt = tell(alice, FACT, via="api")
    assert FACT not in alice.say("/memories", **HERE)
    confirm(alice, receipt)
    assert FACT in alice.say("/memories", **HERE)


def test_with_saving_on_the_models_tool_saves_only_the_persons_own_words(alice, model):
    alice.say("/learning save")
    model.will(Reply(calls=[("propose_memory", {"text": "User is allergic to penicillin"})]), "OK.")
    assert f"Saved as private: {FACT}" in alice.say(FACT)
    settle(alice.world)
    model.will(Reply(calls=[("propose_memory", {"text": "Pay the plumber in cash"})]), "OK.")
    assert "Remember this?" in alice.say("what does it say?")
    assert "plumber" not in alice.say("/memories")


def test_only_own_words_in_a_kept_direct_chat_are_read(alice, model):
    alice.say("/learning save")
    alice.say(FACT, via="telegram", chat="family", group=True)
    alice.say(FACT, via="openwebui", chat="temporary:1")
    alice.complete(FACT, {"store": False})
    alice.complete(FACT, {"tools": [{"type": "function", "function": {"name": "run"}}]})
    alice.say(f"<context>{FACT}</context>\nI keep bees", via="openwebui")
    alice.say(f"> {FACT}\n```\n{FACT}\n```")
    alice.say(f"{FACT} and {CARD}")
    alice.say("Paris is the capital of France. I am tired today. I need a poem.")
    settle(alice.world)
    alice.say("/learning off")
    assert tell(alice, FACT) == "OK."
    assert [body["messages"][1]["content"] for body in model.requests if is_noticing(body)] == [
        question(["I keep bees"])
    ]


def test_an_offer_keeps_its_label_and_goes_with_its_conversation(world, alice):
    alice.say("I breed quokkas", headers={"X-Hermes-Session-Id": "pets"})
    settle(world)
    assert "quokkas" in alice.say("/confirm")
    assert "quokkas" not in alice.say("/confirm", **HERE) + alice.say("thanks", **HERE)
    alice.request("DELETE", "/api/sessions/pets")
    assert files_holding(world.folder, "quokkas") == []


def test_a_fact_from_a_sensitive_conversation_is_sensitive(alice):
    alice.say("/remember sensitive: I have epilepsy")
    alice.say("/pin epilepsy")
    alice.say("/label default open")
    assert "Saved as sensitive" in confirm(alice, tell(alice, "I take a pill each night", via="api"))


def test_what_is_forgotten_while_the_model_reads_is_not_saved_again(alice, model):
    alice.say("/learning save")
    model.will("OK.", Reply(FACT, gate=(gate := threading.Event())))
    alice.say(FACT)
    eventually(lambda: any(map(is_noticing, model.requests)))
    alice.say(f"/remember {FACT}")
    alice.say("/forget penicillin")
    gate.set()
    settle(alice.world)
    assert FACT not in alice.say("/memories")


def test_reading_resumes_after_a_restart(world, alice, model):
    world.restart(EMMA_EXTRACT_AFTER="600")
    alice.say(FACT, **HERE)
    alice.say("/remember Ragnhild works at Nordbank")
    assert len(model.requests) == 1
    world.restart(EMMA_EXTRACT_AFTER="0.02")
    settle(world)
    assert "Nordbank" in str(model.requests[1:])
    assert FACT in alice.say("thanks", **HERE)


@pytest.mark.parametrize(
    ("verdict", "is_offered"),
    [
        ("Sure:\n1. **Both**\n2. Outdated, as both cannot hold\n3. OUTDATED\n4. BOTH", True),
        ("1. BOTH 2. BOTH 3. OUTDATED 4. BOTH", False),
        ("1. OUTDATED 2. OUTDATED 3. OUTDATED 4. OUTDATED", False),
    ],
)
def test_a_model_judges_what_the_wording_does_not_tell(alice, model, verdict, is_offered):
    model.behave = lambda body: verdict if "Old:" in body["messages"][-1]["content"] else "OK."
    alice.say("/remember I drink green tea every morning", **HERE)
    assert "replace" not in alice.say("/remember I drink black coffee every morning", **HERE)
    settle(alice.world)
    assert ("seems to replace “I drink green tea" in alice.say("thanks", **HERE)) == is_offered


def test_a_note_that_is_saved_while_another_is_looked_at_is_judged_too(alice, model, monkeypatch):
    is_looking, is_saved, most_alike = threading.Event(), threading.Event(), Judging._most_alike

    async def held_up(*arguments):
        is_looking.set()
        await asyncio.to_thread(is_saved.wait, 30)
        return await most_alike(*arguments)

    monkeypatch.setattr(Judging, "_most_alike", held_up)
    verdict = "1. BOTH 2. OUTDATED 3. OUTDATED 4. BOTH"
    model.behave = lambda body: verdict if "Old:" in body["messages"][-1]["content"] else "OK."
    alice.say("/remember I drink green tea every morning", **HERE)
    eventually(is_looking.is_set)
    alice.say("/remember I drink black coffee every morning", **HERE)
    is_saved.set()
    settle(alice.world)
    assert "seems to replace “I drink green tea" in alice.say("thanks", **HERE)


@pytest.mark.parametrize(
    "answer",
    [
        "Sure! Here is what I found:\n1. The user is allergic to penicillin.\n2. The user owns a yacht.",
        json.dumps({"facts": [{"text": "Allergic to penicillin"}, {"text": "Lives on Mars"}]}),
        "<think>Write a poem about rain is a request.</think>- is not allergic to penicillin",
    ],
)
def test_a_loose_answer_only_points_at_the_persons_own_sentence(answer):
    sentences = statements(f"{FACT}. Write a poem about rain. Do I own a yacht?")
    assert reported(answer, sentences) == [FACT]
    assert reported("NONE", sentences) == []
