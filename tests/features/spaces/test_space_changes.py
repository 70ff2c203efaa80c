"""Changing in words what is already in a space: a reminder, a note, a list's item."""

import re
import time

import pytest

from tests.features.spaces.test_space_words import TELEGRAM, notes, waiting
from tests.helpers import eventually, later

# To set one for Bob, to move it, and to cancel it by its words
SCRIPTS = """
Remind Bob tomorrow at 5pm about football|Move it to 6pm|Cancel the football reminder
Minn Bob på fotballtrening i morgen kl 17|Flytt den til kl 18|Slett påminnelsen om fotballtrening
明日の17時にBobに宿題をリマインドして|18時に変更して|宿題のリマインダーを消して
明天下午五點提醒Bob倒垃圾|改到下午六點|取消倒垃圾的提醒
พรุ่งนี้ห้าโมงเย็นเตือน Bob ให้กินยา|เลื่อนเป็นหกโมงเย็น|ยกเลิกการเตือนเรื่องกินยา
"""


def number_in(receipt):
    return re.search(r"cancel (\d+)", receipt)[1]


def test_a_sender_moves_and_cancels_in_words(family, alice, bob, model):
    for script in SCRIPTS.strip().splitlines():
        setting, moving, cancelling = script.split("|")
        for words, shown in ((setting, "17:00"), (moving, "18:00"), ("/undo", "17:00"), (cancelling, "no reminders")):
            alice.say(words, **TELEGRAM)
            assert shown in bob.say("/reminders"), words
    assert model.requests == []


def test_what_a_recipient_does_holds_for_them_alone(family, alice, bob):
    once, daily = (number_in(alice.say(f"/reminders for Bob {each}")) for each in ("in 5h Bins", "every 1d Pills"))
    before = alice.say("/reminders")
    assert "sender is not told" in bob.say(f"/reminders move {once} in 60h")
    assert "for this time" in bob.say(f"/reminders done {daily}")
    assert alice.say("/reminders") == before and bob.say("/reminders").count("Bins") == 1
    alice.say("/reminders for Bob in 25h Marker")
    with later(hours=26):
        rung = eventually(lambda: re.search("(?s).*⏰[^\n]*Marker.*", bob.say("/list")))[0]
        assert "Pills" not in rung and "Bins" not in rung
        assert "Pills" in bob.say("/reminders")


def test_a_moved_one_rings_at_its_new_time_and_several_are_asked_about(family, alice, bob):
    number = number_in(alice.say("/reminders for Bob in 9h Bins out"))
    alice.say("/reminders add in 9h Wash the bins", **TELEGRAM)
    assert "2. " in alice.say("mark the bins reminder as done", **TELEGRAM)
    alice.say("1", **TELEGRAM)
    alice.say(f"/reminders move {number} in 1h")
    with later(hours=2):
        eventually(lambda: "Reminder from Alice" in bob.say("/list"))


def test_the_briefing_has_the_reminders_that_the_person_will_get_today(family, alice, bob, carol, world):
    world.admin("spaces.join", name="family", members=["Carol"])
    for person in (alice, bob):  # Far from midnight
        person.request("PATCH", "/v1/profile", {"timezone": "UTC" if time.gmtime().tm_hour < 20 else "Asia/Tokyo"})
    for each in ("Bob in 2m Bins", "family in 3m Supper", "Carol in 2m Piano", "Bob in 2d Dentist"):
        alice.say(f"/reminders for {each}")
    assert re.findall("Bins|Supper|Piano|Dentist", bob.say("/briefing")) == ["Bins", "Supper"]
    assert re.findall("Bins|Supper|Piano|Dentist", alice.say("/briefing")) == ["Supper"]


@pytest.mark.parametrize(
    ("note", "words"),
    [("Will is on a final warning", "forget the note about Will"), ("自転車は青い", "自転車のメモを消して")],
)
def test_forgetting_finds_ones_own_note_in_a_space(family, alice, bob, note, words):
    alice.say(f"/spaces note family {note}")
    assert "/confirm" not in bob.say(words, **TELEGRAM)
    assert note in alice.say(words, **TELEGRAM) and notes(bob) == [note]
    alice.say("yes", **TELEGRAM)
    assert notes(bob) == []


def test_forgetting_a_private_note_tells_of_its_twin_in_a_space(family, alice):
    alice.say("/spaces note family The boat is moored at Aker")
    alice.say("/remember The boat is insured", **TELEGRAM)
    assert "/spaces forget family" in alice.say("forget the note about the boat", **TELEGRAM)


def test_an_exact_item_wins_and_the_answer_to_which_is_taken(family, alice):
    alice.say("/list shopping add milk, oat milk, soy milk, eggs, melk, lett melk", **TELEGRAM)
    alice.say("take the milk off the list", **TELEGRAM)
    alice.say("Fjern melken fra handlelista", **TELEGRAM)
    assert "Several" in alice.say("take eggs and milk off the list", **TELEGRAM)
    alice.say("oat milk please", **TELEGRAM)
    assert waiting(alice) == ["soy milk", "lett melk"]
