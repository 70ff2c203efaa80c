import json
import threading

import pytest

from emma.app.selftest.model import Reply, shown
from tests.helpers import eventually, files_holding

ALL = {"sensitivity_max": "sensitive"}
FOUND = {
    "entities": [
        {"note": 1, "name": "Ragnhild", "type": "person", "sensitive": True},
        {"note": 1, "name": "Nobody Mentioned", "type": "person"},
        {"note": "first", "name": "Nordbank"},
        "Nordbank",
    ],
    "relations": [{"note": 1, "source": "Ragnhild", "type": "works at", "target": "Nordbank"}],
    "promises": [{"note": 1, "text": "Ring Ragnhild", "due": "2030-01-31", "type": None}],
}
TEXT = "Ragnhild works at Nordbank, and I said that I would ring her"


@pytest.fixture
def world(start_world):
    world = start_world(EMMA_EXTRACT_AFTER="0.02")
    world.model.behave = lambda body: f"```json\n{json.dumps(FOUND)}\n```" if is_extraction(body) else "hello"
    return world


def is_extraction(body):
    return "numbered notes" in shown(body)


def pending(notes, **query):
    return {note["kind"]: note for note in notes.get("entities/pending", **query)["data"]}


def test_findings_are_pending_and_private_until_confirmed(notes):
    notes.add("memories", text=TEXT)
    found = eventually(lambda: pending(notes, **ALL))
    assert {kind: (note["text"], note["sensitivity"]) for kind, note in found.items()} == {
        "entity": ("Ragnhild", "private"),
        "relation": ("Ragnhild works at Nordbank", "private"),
        "promise": ("Ring Ragnhild", "private"),
    }
    assert len(notes.get("entities/pending", **ALL)["data"]) == 3
    assert notes.search("Ragnhild") == [TEXT]
    notes.send("PATCH", f"entities/{found['entity']['id']}", {"pending": False})
    assert set(notes.search("Ragnhild")) == {TEXT, "Ragnhild"}


def test_findings_follow_their_source_up_and_out(world, notes):
    id = notes.add("memories", "private", text=TEXT)
    assert {note["sensitivity"] for note in eventually(lambda: pending(notes, **ALL)).values()} == {"sensitive"}
    world.model.behave = lambda _: "{}"  # The new words are read too.
    notes.send("PATCH", f"memories/{id}", {"text": "nothing much"})
    assert notes.search("Ragnhild works", **ALL) == []
    notes.send("DELETE", f"memories/{id}")
    assert pending(notes, **ALL) == {}
    assert files_holding(world.folder, "Ragnhild") == []


def test_chat_and_forbidden_notes_are_never_read_and_labels_never_mix(notes, alice, model):
    alice.say("chatter about Ragnhild")
    labels = ("forbidden", "sensitive", "open")
    notes.ingest(*({"text": f"{label}-words", "sensitivity": label} for label in labels))
    eventually(lambda: len(model.requests) == 3)
    read = [shown(body) for body in model.requests if is_extraction(body)]
    assert [[label for label in labels if f"{label}-words" in text] for text in read] == [["open"], ["sensitive"]]
    assert "chatter" not in str(read)


def test_extraction_gives_way_to_a_turn_and_then_carries_on(notes, bob, model):
    model.will(Reply("{}", gate=threading.Event()))
    notes.add("memories", text=TEXT)
    eventually(lambda: model.requests)
    assert bob.say("hi") == "hello"
    assert eventually(lambda: pending(notes, **ALL))
    assert model.hangups == 1


def test_an_answer_that_is_not_json_holds_nothing_up(notes, model):
    model.will("Sure! Here you go.")
    notes.add("memories", text="first")
    eventually(lambda: model.requests)
    notes.add("memories", text=TEXT)
    assert eventually(lambda: pending(notes, **ALL))
    assert "first" not in model.last_prompt
