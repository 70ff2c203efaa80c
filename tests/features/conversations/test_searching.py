"""With the embedded model, since only a real one finds a question by its meaning."""

from datetime import UTC, datetime, timedelta

import pytest

from emma.app.selftest.model import Reply
from tests.features.attachments.test_documents import attaching, clauses
from tests.features.knowledge.conftest import Library
from tests.helpers import eventually, later

TALK = {
    "My car makes a grinding noise when I brake": "Have the pads replaced.",
    "What should I cook for the guests on Saturday?": "A risotto with saffron.",
    "How do I renew my passport?": "Book a time with the police.",
}


@pytest.fixture
def world(start_world):
    world = start_world(EMMA_EMBEDDING="local")
    world.model.behave = lambda body: "Done."
    return world


def talk(person, **where):
    for question, answer in TALK.items():
        person.world.model.will(answer)
        person.say(question, **where)


def calls(person, tool, via="api", **arguments):
    """What the tool tells the model, in a turn that is not stored."""
    person.world.model.will(Reply(calls=[(tool, arguments)]))
    assert person.complete("Go on", {"store": False}, via=via).is_success
    return person.world.model.requests[-1]["messages"][-1]["content"]


def found(person, query, via="api"):
    return [row["content"] for row in person.request("GET", "/api/sessions/search", via=via, q=query).json()["data"]]


def test_an_exchange_is_found_by_its_meaning_or_its_answer_and_given_whole(alice, bob):
    talk(alice, headers={"X-Hermes-Session-Id": "s"})
    alice.request("POST", "/api/sessions/s/fork", {"id": "fork"})
    for words, question in zip(("vehicle trouble", "the saffron dish", "パスポートの更新"), TALK, strict=True):
        told = calls(alice, "search_conversations", words=words)
        assert [told.count(text) for text in (question, TALK[question])] == [1, 1] and told.count("user: ") == 1
    assert set(found(alice, "vehicle trouble")) == {next(iter(TALK))}
    assert "Nothing was found" in calls(alice, "search_conversations", words="quantum chromodynamics")
    assert found(alice, "vehicle trouble", via="telegram") == found(bob, "vehicle trouble") == []
    for session in ("s", "fork"):
        alice.request("DELETE", f"/api/sessions/{session}")
    assert found(alice, "vehicle trouble") == []


def test_days_are_the_persons_own_and_need_no_embeddings(start_world):
    alice = start_world().add_person("Alice")
    alice.request("PATCH", "/v1/profile", {"timezone": "Pacific/Kiritimati"})
    talk(alice)
    today = (datetime.now(UTC) + timedelta(hours=14)).date()
    with later(days=3):
        alice.world.model.will("Mild.")
        alice.say("How is the weather for the guests?")
        that_day = calls(alice, "search_conversations", since=str(today), until=f"{today}T23:59:59Z")
        assert all(f"{today} assistant: {answer}" in that_day for answer in TALK.values()) and "Mild" not in that_day
        since = calls(alice, "search_conversations", words="the guests", since=str(today + timedelta(1)), until="")
        assert "Mild" in since and "saffron" not in since
        assert "saffron" in calls(alice, "search_conversations", words="what did I cook for my guests?")
        assert "Bad arguments: since" in calls(alice, "search_conversations", since="last week")


def test_a_message_is_not_found_by_the_meaning_of_its_hidden_name(alice):
    alice.say("Tell me about Volkswagen", via="line")
    assert found(alice, "German carmaker", via="telegram") == ["Tell me about Volkswagen"]
    alice.request("POST", "/v1/entities", {"type": "company", "name": "Volkswagen", "sensitivity": "sensitive"})
    assert found(alice, "German carmaker", via="telegram") == []
    assert found(alice, "German carmaker") == ["Tell me about Volkswagen"]


def test_a_turn_embeds_its_message_once_and_another_model_indexes_it_again(start_world):
    world = start_world(EMMA_EMBEDDING="scripted")
    alice = world.add_person("Alice")
    talk(alice)
    assert found(alice, "renewing passports") == ["How do I renew my passport?"]
    assert [world.model.embedded.count(question) for question in TALK] == [1, 1, 1]
    world.restart(EMMA_EMBEDDING="another")
    eventually(lambda: [world.model.embedded.count(question) for question in TALK] == [2, 2, 2])


def test_a_document_is_searched_by_meaning_across_languages(alice, model):
    for question, clause in (("Can I bring my puppy?", 7), ("敷金はいつ戻りますか", 43)):
        alice.say([attaching(question)])
        assert clause in clauses(model)


def test_shared_knowledge_can_be_searched_again_once_there_is_some(world, alice, model):
    alice.say("hi")
    assert "search_knowledge" not in str(model.requests[-1]["tools"])
    Library(world).add("The rubbish is collected on Tuesday mornings.", "bins.md")
    assert "From bins.md:\nThe rubbish" in calls(alice, "search_knowledge", query="garbage day")
    assert "Nothing was found" in calls(alice, "search_knowledge", query="parental leave")
