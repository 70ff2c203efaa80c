"""A change to many notes is made in steps."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from emma.base.errors import StorageError
from emma.homes import note_changes
from emma.homes.backlog import Backlog
from tests.features.memory.conftest import ALL
from tests.helpers import files_holding


@pytest.fixture
def hide(notes, alice, model, monkeypatch):
    """Makes private a name that 300 segments hold. A reply has been made from one of them."""
    monkeypatch.setattr(note_changes, "NOTES_AT_ONCE", 120)
    notes.ingest("the ferry leaves at noon", *(f"Solveig rowed the ferry {number} times" for number in range(300)))
    path = f"/v1/entities/{notes.entity('Solveig')}"
    model.will("She is quite an oarswoman.")
    alice.say("who rowed the ferry?", via="line", chat="boats")
    return lambda: alice.request("PATCH", path, {"sensitivity": "private"})


def is_all_hidden(notes, alice):
    prompt = alice.say("and who rowed the ferry?", via="line", chat="boats")
    return notes.search("ferry") == ["the ferry leaves at noon"] and "Solveig" not in prompt and "oars" not in prompt


def test_all_is_hidden_when_the_request_is_answered(world, notes, alice, hide):
    assert "oarswoman" in alice.say("really?", via="line", chat="boats")
    assert hide().is_success and is_all_hidden(notes, alice)
    assert "Solveig" in notes.search("rowed", **ALL)[0]
    notes.send("DELETE", "sessions/call/segments")
    assert notes.search("ferry", **ALL) == files_holding(world.folder / "profiles" / alice.id, "299 times") == []


def test_a_turn_is_answered_between_the_steps_and_shows_no_name(alice, hide, monkeypatch):
    def held_up(backlog, db):
        began.set()
        if answered.is_set():
            sweep_some(backlog, db)

    began, answered, sweep_some = threading.Event(), threading.Event(), Backlog.sweep_some
    monkeypatch.setattr(Backlog, "sweep_some", held_up)
    with ThreadPoolExecutor() as other:
        hiding = other.submit(hide)
        try:
            assert began.wait(30)
            prompt = alice.say("when does the ferry leave?", via="line", chat="other")
            assert not hiding.done()
        finally:
            answered.set()
    assert "at noon" in prompt and "Solveig" not in prompt and hiding.result().is_success


@pytest.mark.parametrize("resumed_by", ["a turn", "a repeat"])
def test_a_change_that_was_cut_short_is_finished(world, notes, alice, hide, monkeypatch, resumed_by):
    def fail(tx):
        raise StorageError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(note_changes, "work_off_backlog", fail)
        assert not hide().is_success
    world.restart()
    assert notes.search("ferry") == ["the ferry leaves at noon"]
    alice.say("hi") if resumed_by == "a turn" else hide()
    assert is_all_hidden(notes, alice)
