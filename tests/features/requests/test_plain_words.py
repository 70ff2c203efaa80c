"""Requests in plain words, through real turns."""

# ruff: noqa: E501, F811

import re
from importlib import import_module

import pytest

from emma.app.selftest.model import Reply
from emma.features.reminders import scheduler
from tests.channels.conftest import chats, line, start_chats, telegram, via  # noqa: F401
from tests.helpers import eventually, files_holding, later

HERE = {"via": "telegram", "chat": "c"}
# To confirm on joining, save, list, set, move and forget; then what the note and the reminder hold
SCRIPTS = """
yes|Remember that my bike is teal|What do you know about me?|Remind me tomorrow at 9am to call Ola|Move it to 4pm|Forget that my bike is teal|teal|call Ola
はい|自転車は青緑色だって覚えておいて|私について何を知ってる？|明日の朝9時に母に電話ってリマインドして|午後4時に変更して|自転車のメモを消して|青緑色|母に電話
好|記住我的腳踏車是青綠色|你知道我哪些事？|明天早上九點提醒我打給媽媽|改到下午四點|忘掉我的腳踏車|青綠色|打給媽媽
ใช่|จำไว้ว่าจักรยานฉันสีเขียว|เธอรู้อะไรเกี่ยวกับฉันบ้าง|พรุ่งนี้เก้าโมงเช้าเตือนให้โทรหาแม่|เลื่อนเป็นสี่โมงเย็น|ลบโน้ตเรื่องจักรยาน|สีเขียว|โทรหาแม่
ja|Husk at sykkelen min er turkis|Hva vet du om meg?|Minn meg på å ringe Ola i morgen kl 9|Flytt den til kl 16|Glem det jeg sa om sykkelen|turkis|ringe Ola
"""


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    import_module("aiogram.methods")  # Before the clock is moved
    monkeypatch.setattr("emma.features.due_homes.CLOCK_CHECK", 0.01)
    monkeypatch.setattr(scheduler, "FIRST_CHECK", 0.02)


def jobs(person):
    return person.request("GET", "/api/jobs", include_disabled=True).json()["jobs"]


def notes(person):
    return [note["text"] for note in person.request("GET", "/v1/memories", sensitivity_max="sensitive").json()["data"]]


def test_a_person_joins_saves_recalls_sets_moves_and_forgets_in_each_language_with_no_model(start_chats, via):
    chats = start_chats(EMMA_MODEL_URL="", EMMA_TIMEZONE="東京")
    for number, script in enumerate(SCRIPTS.strip().splitlines()):
        yes, save, recall, remind, move, forget, fact, task = script.split("|")
        person = chats.world.stranger(f"Guest{number}")
        chats.world.admin("people.add", names=[person.name])
        code = re.search(r"\w{4}-\w{4}-\w{4}", str(chats.world.admin("people.invite", name=person.name)))[0]
        said = [chats.ask(person, via, text) for text in (code, yes, save, recall, remind, move, forget, recall)]
        assert "Asia/Tokyo" in said[0] and "Asia/Tokyo" in said[1]
        assert fact in said[2] and fact in said[3] and fact not in said[7]
        assert f"09:00 JST: {task}" in said[4] and said[4][-len(task) - 24 :].replace("09:00", "16:00") in said[5]
        chats.settle()
        assert files_holding(chats.world.folder, fact) == []


def test_joining_offers_the_apps_language_and_takes_a_correction(chats):
    person = chats.world.stranger("Kari")
    chats.world.admin("people.add", names=["Kari"])
    code = re.search(r"\w{4}-\w{4}-\w{4}", str(chats.world.admin("people.invite", name="Kari")))[0]
    sender = {"id": int(person.subjects["telegram"]), "is_bot": False, "first_name": "K", "language_code": "nb"}
    assert "Norsk bokmål, og tidssonen din er Europe/Oslo" in chats.ask(person, "telegram", code, **{"from": sender})
    assert "byen din" in chats.ask(person, "telegram", "nei")
    chats.ask(person, "telegram", "Jeg bor i Bangkok")
    assert re.search(r"language: nb.*timezone: Asia/Bangkok", chats.ask(person, "telegram", "／profile"), re.S)


def test_yes_answers_only_the_question_just_put_in_that_chat(model, alice, bob):
    def offer(fact):
        model.will(Reply(calls=[("propose_memory", {"text": fact})]))
        alice.say("Go on", **HERE)

    offer("Likes figs")
    bob.say("yes", **HERE)
    alice.say("yes", via="telegram", chat="other")
    alice.say("Something else", **HERE)
    alice.say("yes", **HERE)
    assert notes(alice) == notes(bob) == []
    offer("Likes plums")
    assert "Dropped" in alice.say("no thanks", **HERE)
    offer("Likes pears")
    alice.say("はい", **HERE)
    assert notes(alice) == ["Likes pears"]
    assert "Undone" in alice.say("undo", **HERE) and notes(alice) == []


def test_a_programs_request_and_other_peoples_words_go_to_the_model(chats):
    alice, words = chats.alice, "Remember that my bike is teal"
    tools = [{"type": "function", "function": {"name": "ping", "parameters": {"type": "object"}}}]
    for fields in ({"tools": tools}, {"store": False}, {"response_format": {"type": "text"}}):
        assert alice.complete(words, fields).is_success
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}
    chats.ask(alice, "telegram", words, forward_origin=origin)
    chats.ask(alice, "telegram", words, is_from_offline=True)
    assert (notes(alice), len(chats.model.requests)) == ([], 5)
    chats.ask(alice, "telegram", words)
    assert (notes(alice), len(chats.model.requests)) == (["my bike is teal"], 5)


def test_the_model_sees_the_exchange_until_the_note_is_forgotten(model, alice):
    model.behave = lambda body: "Hello"
    alice.say("Remind me in 2 hours to water the quince", **HERE)
    alice.say("Remember that Ola is allergic to cashews", **HERE)
    alice.say("Why?", **HERE)
    assert "Reminder set" in model.last_prompt and "I will remember: Ola is allergic" in model.last_prompt
    assert "Forgotten" in alice.say("Forget that Ola is allergic to cashews", **HERE)
    alice.say("Why?", **HERE)
    assert "Forgotten" in model.last_prompt and "cashews" not in model.last_prompt


def test_forgetting_asks_unless_the_words_name_one_note(alice):
    for fact in ("I like pizza", "The gate code is short", "The gate is green"):
        alice.say(f"/remember {fact}", **HERE)
    assert "Forget this for good? I like pizza" in alice.say("Forget that I like sushi", **HERE)
    alice.say("no", **HERE)
    second = re.search(r"2\. (.*)", alice.say("Delete the note about the gate", **HERE))[1]
    assert len(notes(alice)) == 3
    alice.say("２", **HERE)
    assert len(notes(alice)) == 2 and second not in notes(alice)


def test_an_unclear_time_is_asked_about_and_reminders_go_by_number(alice):
    assert "When" in alice.say("Remind me next week to pay the rent", **HERE) and jobs(alice) == []
    assert re.search(r"Tue \S+ 10:00 UTC: pay the rent", alice.say("Tuesday at 10", **HERE))
    alice.say("Remind me in 5 minutes to stir", **HERE)
    assert re.search(r"1\. .*stir\n2\. .*rent", alice.say("show my reminders", **HERE))
    assert re.search(r"Thu \S+ 10:00", alice.say("move number 2 to Thursday", **HERE))
    assert re.search(r"Undone\. Tue", alice.say("undo", **HERE))
    assert "no such number" in alice.say("/reminders cancel 3", **HERE)
    assert "Marked done: stir" in alice.say("/reminders done １", **HERE)
    assert "Cancelled: pay the rent" in alice.say("cancel the rent reminder", **HERE)


def test_a_reminder_that_has_rung_is_snoozed_and_a_repeating_one_keeps_its_schedule(chats):
    chats.ask(chats.bob, "line", "Remind me every 3 hours to stretch")
    chats.settle()
    with later(hours=3, minutes=1):
        eventually(lambda: jobs(chats.bob)[0]["last_status"] == "ok")
        next_time = jobs(chats.bob)[0]["next_run_at"]
        assert "Snoozed" in chats.ask(chats.bob, "line", "snooze for 20 minutes")
        assert [job["schedule"]["kind"] for job in jobs(chats.bob)] == ["interval", "once"]
        assert jobs(chats.bob)[0]["next_run_at"] == next_time
    with later(hours=3, minutes=30):
        eventually(lambda: jobs(chats.bob)[1]["last_status"] == "ok")
        assert "Marked done: stretch" in chats.ask(chats.bob, "line", "done")


def test_a_reminder_from_open_webui_reaches_the_chosen_phone_without_its_private_words(chats):
    alice, bob = chats.alice, chats.bob
    chats.world.admin("keys.set_clearance", target="line", clearance="private")
    assert "LINE" in bob.say("Send my reminders to LINE", via="openwebui")
    for person in (alice, bob):
        person.say("Remind me in an hour to collect the quince", via="openwebui")
    with later(hours=2):
        assert "collect the quince" in eventually(lambda: chats.shown(bob, "line"))[0]
        (bare,) = eventually(lambda: chats.shown(alice, "telegram"))
        assert "⏰" in bare and "quince" not in bare
        assert "collect the quince" in alice.say("/whoami", via="openwebui")
    assert chats.shown(bob, "telegram") == chats.shown(alice, "line") == []


def test_emma_answers_in_a_group_to_the_names_that_she_was_given(start_chats):
    chats = start_chats(EMMA_NAMES="ミア, 艾馬")
    group = {"id": -100, "type": "group", "title": "Family"}
    chats.send(chats.alice, "telegram", "ミアモーレです", chat=group)
    chats.ask(chats.alice, "telegram", "ミア、こんにちは", chat=group)
    chats.settle()
    assert len(chats.model.requests) == 1 and "こんにちは" in chats.model.last_prompt


def test_yes_with_a_quote_counts_only_if_it_quotes_the_question(chats, telegram):
    def answer(fact, quoted):
        chats.model.will(Reply(calls=[("propose_memory", {"text": fact})]))
        chats.ask(chats.alice, "telegram", "Go on")
        chats.ask(chats.alice, "telegram", "Yes", reply_to_message=telegram.sent[quoted]["message"])

    chats.model.behave = lambda body: "Hello"  # An echo would fill several messages.
    chats.ask(chats.alice, "telegram", "Hello")
    answer("Likes figs", 0)
    answer("Likes pears", -1)
    assert notes(chats.alice) == ["Likes pears"]


CORRECTIONS = """
ไม่ใช่ค่ะ ยายอยู่เชียงใหม่>Asia/Bangkok
ไม่ใช่ค่ะ ยายอยู่แม่ริม|กรุงเทพค่ะ>Asia/Bangkok
No, I live in Smallville|Gotham|it's near New York>America/New_York
Nope, not Oslo, we moved to Lisbon last year>Europe/Lisbon
Nei, jeg bor på Otta|like ved Trondheim>Europe/Oslo
いいえ、今は大阪の近くに住んでいます>Asia/Tokyo
不是喔，我現在住在高雄啦>Asia/Taipei
"""


def test_joining_takes_a_place_in_a_sentence_and_asks_again_about_an_unknown_one(chats):
    def joined(name):
        person = chats.world.stranger(name)
        chats.world.admin("people.add", names=[name])
        chats.ask(
            person, "telegram", re.search(r"\w{4}-\w{4}-\w{4}", str(chats.world.admin("people.invite", name=name)))[0]
        )
        return person

    for number, script in enumerate(CORRECTIONS.strip().splitlines()):
        answers, zone = script.split(">")
        person = joined(f"Guest{number}")
        assert zone in [chats.ask(person, "telegram", answer) for answer in answers.split("|")][-1], script
    assert chats.model.requests == []
    chats.ask(joined("Tourist"), "telegram", "Plan a weekend in Tokyo")
    assert len(chats.model.requests) == 1
