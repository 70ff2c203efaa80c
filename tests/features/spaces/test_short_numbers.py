"""Four digits stand for an id, so sooner or later two things would have the same."""

import re
import zlib
from types import SimpleNamespace

import pytest

from tests.features.spaces.test_space_words import TELEGRAM, calls, notes

BOATS = ("yawl", "ketch", "sloop", "kayak", "canoe", "dinghy", "barge", "ferry")


@pytest.fixture
def keep_numbers(monkeypatch):
    def keep(count):
        monkeypatch.setattr("emma.features.topics.zlib", SimpleNamespace(crc32=lambda data: zlib.crc32(data) % count))

    return keep


def test_a_proposal_gets_a_number_that_no_other_has(family, alice, keep_numbers):
    keep_numbers(len(BOATS))
    for boat in BOATS:
        alice.say(f"/spaces note family The {boat} is blue")
    asked = [alice.say(f"forget the note about the {boat}", **TELEGRAM) for boat in BOATS]

    for done, reply in enumerate(asked, 1):
        command = re.search(r"/confirm \d{4}", reply)[0]
        assert "Removed" in alice.say(command, **TELEGRAM)
        assert "Nothing of yours" in alice.say(command, **TELEGRAM)
        assert set(notes(alice)) == {f"The {boat} is blue" for boat in BOATS[done:]}


def test_a_proposal_in_a_group_gets_a_number_that_no_other_waiting_one_has(alice, model, keep_numbers):
    keep_numbers(len(BOATS))
    group, commands = {"via": "line", "chat": "club", "group": True}, {}
    for boat in BOATS:
        calls(model, do="add", list="fleet", text=boat)
        commands[boat] = re.search(r"/confirm \d{4}", alice.say("We need another boat", **group))[0]

    for boat, command in commands.items():
        assert boat in alice.say(command, **group)


def test_a_number_that_two_reminders_have_is_asked_about_and_the_list_tells_them_apart(family, alice, keep_numbers):
    keep_numbers(1)
    for what in ("in 5h Bins", "in 6h Pills"):
        alice.say(f"/reminders for Bob {what}")

    for command in ("/reminders cancel 1000", "/reminders move 1000 in 9h"):
        assert "Send /reminders to tell them apart" in alice.say(command)
    alice.say("/reminders cancel " + re.search(r"`(\w+)`.*Bins", alice.say("/reminders"))[1])
    assert re.findall("Bins|Pills", alice.say("/reminders")) == ["Pills"]


def test_a_note_whose_number_another_has_is_named_in_full(family, alice, keep_numbers):
    keep_numbers(1)
    for text in ("The boat is moored at Aker", "The car is red"):
        alice.say(f"/spaces note family {text}")
    alice.say("/remember The boat is insured", **TELEGRAM)

    assert "Send /spaces family to tell them apart" in alice.say("/spaces forget family 1000")
    alice.say(re.search(r"/spaces forget family \w+", alice.say("forget the note about the boat", **TELEGRAM))[0])
    assert notes(alice) == ["The car is red"]
