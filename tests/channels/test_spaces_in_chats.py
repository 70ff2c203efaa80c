"""Reminders for others, and groups, on Telegram and LINE."""

import re

import pytest

from emma.app.selftest.model import Reply, shown
from tests.channels.fakes.line import GROUP
from tests.channels.fakes.telegram import error, group, user
from tests.helpers import eventually, later

IN_GROUP = {"telegram": {"chat": group()}, "line": {"group": GROUP}}


@pytest.fixture
def family(chats):
    chats.world.admin("spaces.add", name="family", members=["Alice", "Bob"])


def rung(chats, person):
    return [text for text in chats.shown(person, "telegram") if text.startswith(("⏰", "📣"))]


def test_a_reminder_reaches_a_fellow_member_in_their_zone_and_language(chats, family):
    chats.bob.request("PATCH", "/v1/profile", {"timezone": "Asia/Tokyo", "language": "ja"})
    receipt = chats.alice.say("Remind Bob in 2 hours to take out the bins")
    assert "for Bob" in receipt and "UTC" in receipt and "Telegram" not in receipt
    assert "JST: take out the bins · Alice → Bob" in chats.bob.say("/reminders")
    chats.world.restart()
    with later(hours=3):
        (said,) = eventually(lambda: rung(chats, chats.bob))
        assert re.fullmatch(r"⏰ Alice.*リマインダー.*JST.*take out the bins", said)
        chats.settle()
    assert rung(chats, chats.alice) == []


def test_declining_muting_and_leaving_each_stop_it_and_the_sender_sees_no_change(chats, family):
    others = {name: chats.world.add_person(name) for name in ("Carol", "Dave", "Erin")}
    chats.world.admin("spaces.join", name="family", members=list(others))
    number = re.search(r"cancel (\d+)", chats.alice.say("Remind the family in 1 hour to water the roses"))[1]
    before = chats.alice.say("/reminders")
    assert "Declined" in others["Carol"].say(f"/reminders decline {number}")
    assert "no reminders or messages" in others["Dave"].say("/reminders mute alice")
    others["Erin"].say("/spaces leave family")
    assert chats.alice.say("/reminders") == before
    with later(hours=2):
        eventually(lambda: rung(chats, chats.alice) and rung(chats, chats.bob))
        chats.settle()
    assert [rung(chats, person) for person in others.values()] == [[], [], []]


def test_a_reminder_for_someone_else_is_never_set_for_the_asker(chats, family):
    carol = chats.world.add_person("Carol")
    about_bob, about_nobody = (carol.say(f"Remind {name} tomorrow at 9 to pay") for name in ("Bob", "Tim"))
    assert "Nothing is set" in about_bob and about_bob == about_nobody.replace("Tim", "Bob")
    for person, expected in ((carol, "Nothing is set"), (chats.alice, "Remind Bob at")):
        chats.model.will(Reply(calls=[("remind", {"when": "in 1h", "text": "pay"})]), "Done!")
        assert expected in person.say("Rent day is near, so it would be good to remind Bob about it")
        assert "no reminders" in person.say("/reminders")


def test_a_reminder_to_remind_someone_is_ones_own_and_one_for_another_can_be_undone(chats, family):
    chats.alice.say("Remind me tomorrow at 9 to remind Bob about the bins")
    assert "for family" in chats.alice.say("Remind everyone tomorrow at 9 to lock up")
    chats.alice.say("undo that")
    carol = chats.world.add_person("Carol")
    chats.world.admin("spaces.join", name="family", members=["Carol"])
    carol.say("Remind Bob tomorrow at 9 to pay")
    assert "pay" in chats.bob.say("/reminders")
    carol.say("/spaces leave family")
    assert "no reminders" in chats.bob.say("/reminders") and "bins" in chats.alice.say("/reminders")


def test_a_held_up_message_is_dropped_once_its_reader_has_left(chats, family):
    chats.telegram.fail("sendMessage", error(429, "Too Many Requests", retry_after=2))
    chats.alice.say("Tell the family that the flamingo has moved")
    eventually(lambda: [row for row in chats.world.admin("channels.deliveries") if row["reason"]])
    chats.bob.say("/spaces leave family")
    eventually(lambda: "held up" in "".join(chats.shown(chats.bob, "telegram")))
    assert "flamingo" not in "".join(chats.shown(chats.bob, "telegram"))


def test_a_group_has_lists_notes_and_reminders_of_its_own(chats, via):
    def ask(person, words):
        chats.line.names[person.subjects["line"]] = name = f"Aunt {person.name[0]}"
        sender = {"from": user(person.subjects[via]) | {"first_name": name}} if via == "telegram" else {}
        return chats.ask(person, via, words, **IN_GROUP[via], **sender)

    assert "Started the list" in ask(chats.alice, "Emma, add crisps to the party list")
    assert "Kept in this chat" in ask(chats.bob, "Emma, remember that the picnic is at Sognsvann")
    chats.model.will(Reply(calls=[("shared_space", {"do": "add", "list": "party", "text": "lemonade"})]), "Shall I?")
    asked = ask(chats.alice, "Emma, we need drinks for the picnic")
    assert 'source="this chat · Aunt B' in chats.model.requests[0]["messages"][-1]["content"]
    assert re.search(r"\[Aunt A #\w{4}] Emma, add crisps", shown(chats.model.requests[0]))
    assert "Nothing of yours" in ask(chats.bob, re.search(r"/confirm \d+", asked)[0])
    ask(chats.alice, "Emma, yes")
    assert re.search("crisps.*lemonade", ask(chats.bob, "/list"), re.S)
    assert "Sognsvann" not in chats.bob.say("Where is the picnic?")
    ask(chats.alice, "Emma, remind us in 1 hour to pack")
    sent = getattr(chats, via).sent
    with later(hours=2):
        eventually(lambda: re.fullmatch(r"⏰ Reminder from Aunt A .*: pack", sent[-1]["text"]))
    assert chats.shown(chats.alice, via) == []


def test_a_reminder_waits_for_the_next_turn_in_a_group_that_cannot_be_written_to(chats):
    where = {"via": "line", "chat": "club", "group": True, "headers": {"X-Emma-Speaker": "%E5%A4%AA%E9%83%8E"}}
    chats.model.behave = lambda body: "Hello."
    chats.alice.say("/reminders add in 1h Lock up", **where)
    with later(hours=2):
        eventually(lambda: re.search("Reminder from 太郎 .*: Lock up", chats.bob.say("Anything new?", **where)))
        assert chats.bob.say("Anything new?", **where) == "Hello."


def test_an_owner_ties_a_group_after_a_warning_and_the_members_are_told(chats, family):
    def ask(person, words):
        chats.settle()
        return chats.ask(person, "line", words, **IN_GROUP["line"])

    carol = chats.world.add_person("Carol")
    chats.alice.say("/list shopping add rambutan")
    assert "You own no" in ask(chats.bob, "/spaces tie family yes")
    assert "Everyone in this chat" in ask(chats.alice, "/spaces tie family")
    assert "rambutan" not in ask(carol, "/list")
    ask(chats.alice, "/spaces tie family yes")
    assert "Alice has tied a group chat on LINE to family" in eventually(lambda: rung(chats, chats.bob))[0]
    assert "rambutan" in ask(carol, "/list") and "not change it" in ask(carol, "/list shopping add beer")
    assert "Added" in ask(chats.bob, "Emma, add tea to the shopping list")
    assert "tea" in chats.alice.say("/list")
    chats.alice.say("/spaces leave family")
    assert "rambutan" not in ask(carol, "/list")
