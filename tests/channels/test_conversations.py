"""What holds on Telegram and LINE alike."""

import re
import threading

from emma.app.selftest.model import Reply, shown
from tests.channels.fakes.line import GROUP
from tests.channels.fakes.telegram import group, user
from tests.helpers import eventually

IN_GROUP = {"telegram": {"chat": group()}, "line": {"group": GROUP}}


def test_each_person_has_a_conversation_of_their_own(chats, via):
    chats.ask(chats.alice, via, "I see the dentist on Friday")
    for other in ("telegram", "line"):
        assert "dentist" not in chats.ask(chats.bob, other, "What was just said?")
    assert "dentist" in chats.ask(chats.alice, via, "What was just said?")
    assert len(chats.shown(chats.alice, via)) == 2


def test_a_fact_saved_on_one_channel_is_known_on_the_others_and_never_in_a_group(chats, via):
    chats.ask(chats.alice, via, "/remember The surprise gift is a telescope")
    assert "telescope" in chats.alice.say("What is the surprise gift?")
    for other in ("telegram", "line"):
        assert "telescope" in chats.ask(chats.alice, other, "What is the surprise gift?")
        assert "telescope" not in chats.ask(chats.bob, other, "What is the surprise gift?")
        in_group = chats.ask(chats.alice, other, "Emma, what is the surprise gift?", **IN_GROUP[other])
        assert "surprise gift" in in_group
        assert "telescope" not in in_group
        assert "Ask me directly" in chats.ask(chats.alice, other, "/memories", **IN_GROUP[other])


def test_a_group_shares_its_history_and_each_message_keeps_its_author(chats, via):
    for person, name, words in ((chats.alice, "Mum", "we picnic on Sunday"), (chats.bob, "B] [Dad", "when is it?")):
        chats.line.names[person.subjects["line"]] = name
        sender = {"from": user(person.subjects[via]) | {"first_name": name}} if via == "telegram" else {}
        chats.send(person, via, f"Emma, {words}", **IN_GROUP[via], **sender)
    chats.settle()
    first, second = (m["content"] for m in chats.model.requests[-1]["messages"] if m["role"] == "user")
    assert re.search(r"\[Mum #\w{4}] Emma, we picnic", first) and re.search(r"\[B Dad #\w{4}] Emma, when", second)
    assert "Alice" not in chats.model.last_prompt
    assert not chats.shown(chats.alice, via)


def test_two_speakers_of_one_name_are_told_apart_also_on_a_retry(chats):
    chats.model.behave = lambda body: "Noted."
    for person, words in ((chats.alice, "Emma, tacos"), (chats.bob, "Emma, sushi"), (chats.alice, "Emma, or pizza")):
        chats.ask(person, "telegram", words, **IN_GROUP["telegram"])
    chats.ask(chats.alice, "telegram", "/retry", **IN_GROUP["telegram"])
    assert len(chats.model.requests) == 4
    first, second, third = re.findall(r"\[Someone[^]]*]", chats.model.last_prompt)
    assert first == third != second


def test_she_is_called_after_a_greeting_and_in_each_script(chats, via):
    chats.model.behave = lambda body: "Hello"
    for words in ("hey Emmanuel, lunch?", "エマージェンシーです", "I said hi Emma"):
        chats.send(chats.alice, via, words, **IN_GROUP[via])
    for words in ("hey emma whats for dinner", "Hei, Emma! Hva skjer?", "ねえエマ、元気？", "艾瑪你好", "เอ็มม่า สวัสดี"):
        chats.send(chats.alice, via, words, **IN_GROUP[via])
        chats.settle()
        assert words in chats.model.requests[-1]["messages"][-1]["content"]
    assert len(chats.model.requests) == 5


def test_what_people_say_to_each_other_in_a_group_is_left_alone(chats, via):
    chats.send(chats.alice, via, "Bob, is Emma's bag at yours?", **IN_GROUP[via])
    chats.settle()
    assert not chats.model.requests
    assert "bag" not in chats.ask(chats.alice, via, "emma: hello", **IN_GROUP[via])


def test_a_chat_goes_in_order_while_another_runs_alongside(chats, via):
    gate = threading.Event()

    def answer(body):
        number = shown(body).rpartition("number ")[2][0]
        return Reply(f"answer {number}", gate=gate if number == "1" else None)

    chats.model.behave = answer
    for number in (1, 2, 3):
        chats.send(chats.alice, via, f"number {number}")
    assert chats.ask(chats.bob, via, "number 9") == "answer 9"
    gate.set()
    chats.settle()
    assert chats.shown(chats.alice, via) == ["answer 1", "answer 2", "answer 3"]


def test_a_stranger_gets_one_note_and_then_joins_by_code(chats, via):
    stranger = chats.world.stranger()
    for _ in range(3):
        chats.send(stranger, via, "let me in")
    chats.settle()
    [note] = chats.shown(stranger, via)
    assert "invitation" in note
    assert not chats.model.requests

    chats.world.admin("people.add", names=["Carol"])
    code = chats.world.admin("people.invite", name="Carol")
    assert "never in a group" in chats.ask(stranger, via, f"/start {code}", **IN_GROUP[via])
    for _ in range(2):
        assert "wrong" in chats.ask(stranger, via, "AAAA-BBBB-CCCC")
    assert "Welcome, Carol" in chats.ask(stranger, via, f"/start {code}")
    assert "hello there" in chats.ask(stranger, via, "hello there")


def test_words_that_arrive_together_with_the_code_are_answered(chats):
    stranger = chats.world.stranger()
    chats.world.admin("people.add", names=["Carol"])
    said = (chats.world.admin("people.invite", name="Carol"), "hello there")
    chats.post_to_line(*(chats.line.text(stranger.subjects["line"], text) for text in said))
    chats.settle()
    welcome, answer = chats.shown(stranger, "line")
    assert "Welcome" in welcome
    assert "hello there" in answer


def test_a_crowd_of_strangers_gets_a_bounded_number_of_notes(chats):
    chats.post_to_line(*(chats.line.text(f"U{number:032x}", "hi") for number in range(100, 200)))
    chats.settle()
    assert len(chats.line.sent) == 30
    assert "hello" in chats.ask(chats.alice, "line", "hello")


def test_an_account_is_linked_from_another_and_loses_access_when_unbound(chats):
    chats.ask(chats.alice, "telegram", "/remember My bus is number 207")
    phone = chats.world.stranger()
    words = chats.ask(chats.alice, "telegram", "/link").split()
    code = next(word.strip(".`") for word in words if word.count("-") == 2)
    number = chats.ask(phone, "line", code).split()[-1]
    chats.ask(chats.alice, "telegram", f"/link confirm {number}")
    assert "207" in chats.ask(phone, "line", "Which is my bus?")
    chats.world.admin("people.unbind", name="Alice", channel="line", subject=phone.subjects["line"])
    assert "invitation" in chats.ask(phone, "line", "Which is my bus?")


def test_a_model_failure_is_told_and_the_chat_goes_on(chats, via):
    chats.model.will(Reply("no", status=400))
    assert "model" in chats.ask(chats.alice, via, "first")
    assert "second" in chats.ask(chats.alice, via, "second")


def test_a_turn_that_was_under_way_at_a_stop_is_answered_after_it(chats, via, monkeypatch):
    monkeypatch.setattr("emma.channels.intake.CLOSING_GRACE", 0)
    chats.model.will(Reply("never", gate=threading.Event()), "after the restart")
    chats.send(chats.alice, via, "hello")
    eventually(lambda: chats.model.requests)
    chats.world.restart()
    chats.settle()
    assert chats.shown(chats.alice, via) == ["after the restart"]


def test_a_message_delivered_again_after_a_restart_is_taken_once(chats, via):
    delivery = chats.send(chats.alice, via, "/remember The spare key is under the fern")
    chats.settle()
    chats.world.restart()
    chats.telegram.post(delivery) if via == "telegram" else chats.post_to_line(delivery)
    chats.settle()
    assert len(chats.shown(chats.alice, via)) == 1
    assert chats.ask(chats.alice, via, "/memories").count("fern") == 1


def test_another_bots_command_in_a_group_is_left_alone(chats):
    chats.send(chats.alice, "telegram", "/roll 2d6", chat=group())
    assert "Just talk to me" in chats.ask(chats.alice, "telegram", "/help", chat=group())
    assert chats.model.requests == []
