"""What people read in each language, over the Telegram and LINE fakes and the API."""

# ruff: noqa: E501

import re
from functools import cache
from importlib import import_module

import pytest

from emma.app.selftest.model import Reply
from emma.features.reminders import scheduler
from scripts import translations
from tests.channels.fakes import telegram as fake_telegram
from tests.channels.fakes.line import GROUP
from tests.helpers import eventually, later

# The app's language; what to say to confirm on joining, save, list, set, move and forget; what the note and the reminder hold
SCRIPTS = {
    "ja": "ja|はい|自転車は青緑色だって覚えておいて|私について何を知ってる？|明日の朝9時に母に電話ってリマインドして|午後4時に変更して|自転車のメモを消して|青緑色|母に電話",
    "zh-Hant": "zh-TW|好|記住我的腳踏車是青綠色|你知道我哪些事？|明天早上九點提醒我打給媽媽|改到下午四點|忘掉我的腳踏車|青綠色|打給媽媽",
    "th": "th|ใช่|จำไว้ว่าจักรยานฉันสีเขียว|เธอรู้อะไรเกี่ยวกับฉันบ้าง|พรุ่งนี้เก้าโมงเช้าเตือนให้โทรหาแม่|เลื่อนเป็นสี่โมงเย็น|ลบโน้ตเรื่องจักรยาน|สีเขียว|โทรหาแม่",
    "nb": "nb|ja|Husk at sykkelen min er turkis|Hva vet du om meg?|Minn meg på å ringe Ola i morgen kl 9|Flytt den til kl 16|Glem det jeg sa om sykkelen|turkis|ringe Ola",
}
# What a person types as it stands
KEYWORDS = {
    "offer",
    "save",
    "off",
    "language",
    "about",
    "name",
    "default",
    "email",
    "voice",
    "line",
    "nowhere",
    "that",
    *("new", "invite", "join", "note", "leave", "help", "tick", "untick", "clear", "week", "allow"),
    *("read", "page", "weather", "calendar", "briefing"),  # Tools' names
    "LINE",
    "Telegram",
    "Open",
    "WebUI",
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    import_module("aiogram.methods")  # Before the clock is moved
    monkeypatch.setattr("emma.features.due_homes.CLOCK_CHECK", 0.01)
    monkeypatch.setattr(scheduler, "FIRST_CHECK", 0.02)


def words_in(*texts):
    return set(re.findall(r"[A-Za-zæøåÆØÅé]{2,}", re.sub(r"http\S+|/\w+|\{\w+|\w*\d\w*", " ", " ".join(texts))))


@cache
def only_english(language):
    """The words of Emma's English sentences that none of their translations has."""
    entries = list(translations.entries(language))
    english = words_in(*(text for entry in entries for text in translations.forms(entry.id)))
    return english - words_in(*(text for entry in entries for text in translations.forms(entry.string))) - KEYWORDS


def english_in(language, *texts):
    return words_in(*texts) & only_english(language)


def speaking(chats, person, via, code):
    """Returns a way for the person to ask from an app in that language."""
    subject = person.subjects[via]
    chats.line.languages[subject] = code
    fields = {"from": fake_telegram.user(subject) | {"language_code": code}} if via == "telegram" else {}
    return lambda text, **more: chats.ask(person, via, text, **fields, **more)


def buttons_of(message):
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    items = message.get("quickReply", {}).get("items", [])
    return [button["text"] for row in rows for button in row] + [item["action"]["label"] for item in items]


def test_english_is_noticed():
    assert all(
        english_in(language, text) for language in SCRIPTS for text in ("Forgotten.", "Confirm", "Saved as open.")
    )


def test_a_person_joins_saves_recalls_sets_moves_and_forgets_and_reads_no_english(start_chats, via):
    chats = start_chats()
    fake, people = getattr(chats, via), {}
    for number, (language, script) in enumerate(SCRIPTS.items()):
        code, yes, save, recall, remind, move, forget, fact, task = script.split("|")
        person = people[language] = chats.world.stranger(f"Guest{number}")
        chats.world.admin("people.add", names=[person.name])
        invitation = re.search(r"\w{4}-\w{4}-\w{4}", str(chats.world.admin("people.invite", name=person.name)))[0]
        ask = speaking(chats, person, via, code)
        said = [ask(text) for text in (invitation, yes, save, recall, remind, move, forget, recall)]
        assert fact in said[2] and fact in said[3] and fact not in said[7]
        assert re.search(f"09:00 .+: {task}", said[4]) and re.search(f"16:00 .+: {task}", said[5])
        chats.model.will(Reply(calls=[("propose_memory", {"text": task})]), "👍")
        ask("🙂")
        buttons = buttons_of(fake.sent[-1])
        assert len(buttons) == 2 and not english_in(language, *buttons)
        assert task in ask(yes) + ask(recall)
    with later(days=3):
        for language, person in people.items():
            eventually(lambda person=person: "⏰" in chats.shown(person, via)[-1])
            assert not english_in(language, *chats.shown(person, via))


def test_no_command_answers_in_english_to_someone_who_reads_japanese(chats):
    def ask(text):
        return chats.alice.say(text, chat="c")

    ask("/profile language ja")
    bare = [f"/{command.name}" for command in chats.world.services.assistant.commands.all]
    used = (
        "/remember 自転車は青, /remember sensitive: 通院中, /memories, /memories 傘, /memories 自転車, /pin 1, /undo, /pin 自転車, /pin, "
        "/unpin 自転車, /label that 赤, /memories, /label 1 open, /label default open, /correct 1 自転車は赤, /undo, /forget 99, "
        "/forget 傘, /forget all, いいえ, /confirm, /learning save, /learning 赤, /reminders add every 2 weeks 掃除, "
        "/reminders add 0 8 * * 1,4 ごみ, /reminders add daily 08:00 薬, /reminders, /reminders done 1, /reminders snooze 2, "
        "/reminders move 1 in 2h, /reminders add 2020-01-01 10:00 昔, /reminders 傘, /reminders to 傘, /reminders cancel all, "
        "/clearance telegram private, /clearance 傘 open, /clearance telegram 赤, /link confirm 1, /link 傘, /files 傘, "
        "/files revoke 1, /model 傘, /model default, /profile 傘 赤, /profile timezone 傘, /memory"
    )
    replies = [(text, ask(text)) for text in (*bare, *used.split(", "))]
    assert [(text, reply) for text, reply in replies if english_in("ja", reply)] == []
    assert [(text, reply) for text, reply in replies if not re.search("[ぁ-鿿]", reply)] == []


def test_the_profile_comes_before_the_hint_and_the_hint_before_the_script(chats):
    def ask(person, text, hint=""):
        body = {"messages": [{"role": "user", "content": text}]}
        headers = person.headers() | {"Accept-Language": hint}
        response = chats.world.http.post(chats.world.url() + "/v1/chat/completions", json=body, headers=headers)
        return response.json()["choices"][0]["message"]["content"]

    assert "覚えておきます" in ask(chats.alice, "自転車は青緑色だって覚えておいて")
    assert "Jeg skal huske" in ask(chats.alice, "傘は赤だって覚えておいて", "da, nb-NO;q=0.8, en;q=0.5")
    assert "Starter en ny" in ask(chats.alice, "/new") and "Starting" in ask(chats.bob, "/new")
    ask(chats.alice, "/profile language th")
    assert "เริ่มบทสนทนา" in ask(chats.alice, "/new", "nb")


def test_a_reminder_rings_in_the_hinted_language_after_a_restart(chats):
    chats.model.will(Reply(calls=[("remind", {"when": "in 1 hour", "text": "薬"})]), "👍")
    speaking(chats, chats.alice, "telegram", "ja")("🙂")
    chats.world.restart()
    with later(hours=2):
        eventually(lambda: chats.shown(chats.alice, "telegram")[-1].startswith("⏰ リマインダー"))


def test_a_stranger_is_told_by_hint_else_by_script_else_in_the_installs_language(start_chats):
    chats = start_chats(EMMA_LANGUAGE="ja")
    cases = [
        ("th", "hello", "รหัสเชิญ"),
        ("de", "blåbær", "invitasjonskode"),
        ("de", "天気", "招待コード"),
        ("de", "hi", "招待コード"),
    ]
    for code, text, told in cases:
        assert told in speaking(chats, chats.world.stranger(), "telegram", code)(text)
    newcomer = chats.world.stranger().subjects["line"]
    chats.line.languages[newcomer] = "zh-TW"
    chats.post_to_line(chats.line.event("follow", newcomer, follow={"isUnblocked": False}))
    assert "邀請碼" in eventually(lambda: chats.line.texts(newcomer))[0]


def test_a_group_is_answered_by_the_hint_and_never_by_the_speakers_profile(chats):
    chats.ask(chats.alice, "telegram", "/profile language th")
    assert "他の人も読める" in speaking(chats, chats.alice, "telegram", "ja")("/whoami", chat=fake_telegram.group())
    assert "others can read" in chats.ask(chats.alice, "line", "/whoami", group=GROUP)


def test_failures_are_said_in_the_persons_language_but_a_programs_error_is_not(chats):
    chats.alice.say("/profile language ja")
    document = chats.telegram.upload(b"no PDF") | {"file_name": "a.pdf"}
    dice = {"emoji": "🎲", "value": 1}
    assert "読めません。壊れているか" in chats.ask(chats.alice, "telegram", document=document)
    assert "サイコロは読めません" in chats.ask(chats.alice, "telegram", dice=dice)
    chats.model.will(*[Reply(status=401)] * 3)
    assert "キーを拒否しました" in chats.ask(chats.alice, "line", "🙂")
    assert "キーを拒否しました" in chats.alice.complete("🙂", via="openwebui").json()["error"]["message"]
    assert "refused Emma's key" in chats.alice.complete("🙂").json()["error"]["message"]


def test_telegram_has_a_menu_for_each_language_and_the_installs_for_the_rest(start_chats, telegram):
    start_chats(EMMA_LANGUAGE="nb")

    def menus():
        return {call.get("language_code"): call["commands"] for call in telegram.called("setMyCommands")}

    eventually(lambda: {None, "en", "ja", "zh", "th", "nb", "no"} <= set(menus()))
    for code, language in (("ja", "ja"), ("zh", "zh-Hant"), ("th", "th"), (None, "nb")):
        shown = [command["description"] for command in menus()[code]]
        assert not english_in(language, *shown)
    assert menus()["en"][0] == {"command": "help", "description": "List these commands"}


def test_a_shared_chats_notice_is_kept_from_the_model_in_any_language(start_world):
    world = start_world(EMMA_LANGUAGE="ja")
    alice, past = world.add_person("Alice"), [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    world.model.will("一", "二")
    first = alice.say(asked := [*past, {"role": "user", "content": "c"}], via="openwebui", chat="c")
    again = [*asked, {"role": "assistant", "content": first}, {"role": "user", "content": "d"}]
    assert "共有されている" in first and alice.say(again, via="openwebui", chat="c") == "二"
    assert "一" in world.model.last_prompt and "共有されている" not in world.model.last_prompt
