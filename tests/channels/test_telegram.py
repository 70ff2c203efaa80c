import base64
import itertools
import json
import threading
import time

import pytest

from emma.app.selftest.model import Reply
from tests.channels.fakes.telegram import BOT, error, group
from tests.helpers import eventually
from tests.pictures import photo, picture, pictures_in

SECRET = "webhook_secret-0123456789"
PROPOSAL = Reply(calls=[("propose_memory", {"text": "Alice keeps bees"})])


def post(chats, body, secret=SECRET):
    headers = {"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {}
    content = body if isinstance(body, bytes) else json.dumps(body)
    return chats.world.http.post(chats.world.url("public") + "/telegram/webhook", content=content, headers=headers)


def test_start_up_sets_the_menu_and_takes_over_from_a_webhook_without_dropping_the_backlog(chats, telegram):
    chats.world.stop()
    telegram.webhook_url = "https://old.example/hook"
    chats.model.will("one", "two", "three")
    for text in "abc":
        chats.send(chats.alice, "telegram", text)
    chats.world.start()
    chats.settle()
    assert chats.shown(chats.alice, "telegram") == ["one", "two", "three"]
    assert {"help", "new", "link"} <= {item["command"] for item in telegram.called("setMyCommands")[-1]["commands"]}
    assert telegram.called("getUpdates")[-1]["allowed_updates"] == ["message", "callback_query", "my_chat_member"]


def test_an_update_with_a_lower_id_after_a_quiet_spell_is_answered(chats, telegram):
    chats.ask(chats.alice, "telegram", "first")
    chats.settle()
    polls = len(telegram.calls)
    telegram.post()  # Ends the long poll with nothing.
    telegram.update_ids = itertools.count(17)
    assert "second" in chats.ask(chats.alice, "telegram", "second")
    assert any("offset" not in body for method, body in telegram.calls[polls:] if method == "getUpdates")


def test_a_malformed_update_does_not_hold_up_the_next(chats, telegram):
    telegram.post({"update_id": 1, "message": {"chat": "?"}}, {"update_id": 2, "unheard_of": {}})
    assert "hello" in chats.ask(chats.alice, "telegram", "hello")


def test_the_webhook_takes_only_updates_that_carry_its_secret(start_chats, telegram):
    chats = start_chats(EMMA_TELEGRAM_WEBHOOK_SECRET=SECRET, EMMA_PUBLIC_URL="https://emma.example")
    assert eventually(lambda: telegram.webhook_url) == "https://emma.example/telegram/webhook"
    assert telegram.called("setWebhook")[0]["secret_token"] == SECRET
    update = telegram.update(message=telegram.message(chats.alice.subjects["telegram"], "hello"))
    assert [post(chats, update, secret).status_code for secret in (None, "wrong", "é".encode())] == [403] * 3
    for junk in (b"", b"[]", b"{", b"\xff", b'{"update_id":"x"}', b'{"update_id":1,"a":' + b"[" * 100_000):
        assert post(chats, junk).status_code == 400
    assert post(chats, b" " * 4_000_001).status_code == 413
    assert not chats.model.requests
    assert post(chats, telegram.update(message=telegram.message(555, "a stranger"))).status_code == 200
    assert [post(chats, update).status_code for _ in range(2)] == [200, 200]
    chats.settle()
    assert len(chats.shown(chats.alice, "telegram")) == 1
    assert not telegram.called("getUpdates")


def test_the_webhook_is_closed_while_polling(chats, telegram):
    update = telegram.update(message=telegram.message(chats.alice.subjects["telegram"], "hello"))
    assert post(chats, update, None).status_code == 403


def test_no_stand_in_is_taken_for_a_person(chats, telegram):
    alice, channel = chats.alice.subjects["telegram"], {"id": -1009, "type": "channel", "title": "News"}
    chats.world.admin("people.add", names=["Carol"])
    code = chats.world.admin("people.invite", name="Carol")
    for text in ("Emma, remember my code", f"/start {code}"):
        telegram.say(1087968824, text, chat=group(), sender_chat=group())
        telegram.say(136817688, text, chat=group(), sender_chat=channel)
        telegram.say(777000, text, chat=group(), sender_chat=channel, is_automatic_forward=True)
        telegram.say(alice, text, chat=group(), sender_chat=channel)
        for service in (777000, 1271266957, 489000, 5434988373):
            telegram.say(service, text)
        telegram.say(alice, text, **{"from": None})
        telegram.say(alice, text, **{"from": {"id": int(alice), "is_bot": True, "first_name": "Bot"}})
        telegram.say(alice, text, chat={"id": int(chats.bob.subjects["telegram"]), "type": "private"})
        telegram.say(alice, text, chat=group(-1005, is_direct_messages=True))
        telegram.say(alice, text, business_connection_id="b")
        telegram.say(alice, text, sender_business_bot=BOT)
        telegram.say(alice, text, guest_query_id="g")
        for kind in ("business_message", "guest_message", "edited_message", "channel_post"):
            telegram.post(telegram.update(**{kind: telegram.message(alice, text)}))
    chats.settle()
    assert not chats.model.requests
    assert [(m["to"], "as yourself" in m["text"]) for m in telegram.sent] == [(group()["id"], True)]
    assert "Welcome" in chats.ask(chats.world.stranger(), "telegram", f"/start {code}")


@pytest.mark.parametrize(
    "sign", [{"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "E"}}, {"via_bot": BOT}]
)
def test_another_persons_words_are_data_and_never_a_command_or_a_code(chats, sign):
    assert "planted" in chats.ask(chats.alice, "telegram", "/remember planted", **sign)
    assert "planted" not in chats.ask(chats.alice, "telegram", "/memories")
    code = chats.world.admin("people.invite", name="Bob")
    assert "invitation" in chats.ask(chats.world.stranger(), "telegram", code, **sign)


def test_in_a_group_emma_answers_mentions_replies_and_her_own_commands(chats, telegram):
    chats.model.behave = lambda body: "yes"
    chats.send(chats.alice, "telegram", "/help@another_bot", chat=group())
    chats.send(chats.alice, "telegram", "ask @emma_test_bot_2", chat=group())
    assert chats.ask(chats.alice, "telegram", "Is it so, @Emma_Test_Bot?", chat=group()) == "yes"
    assert (
        chats.ask(chats.bob, "telegram", "Sure?", chat=group(), reply_to_message=telegram.sent[0]["message"]) == "yes"
    )
    assert "/whoami" in chats.ask(chats.alice, "telegram", "/help@emma_test_bot", chat=group())
    assert "/whoami" in chats.ask(chats.alice, "telegram", "@emma_test_bot /help", chat=group())
    assert len(chats.model.requests) == 2


def test_each_topic_is_a_conversation_but_a_chain_of_replies_is_not(chats, telegram):
    topic = {"chat": group(is_forum=True), "is_topic_message": True}
    chats.ask(chats.alice, "telegram", "Emma, the tiles are teal", **topic, message_thread_id=5)
    assert "teal" not in chats.ask(chats.bob, "telegram", "Emma, what else?", **topic, message_thread_id=6)
    assert "teal" in chats.ask(chats.bob, "telegram", "Emma, what else?", **topic, message_thread_id=5)
    chats.ask(chats.bob, "telegram", "Emma, hello", chat=group(), message_thread_id=7)
    assert [message.get("message_thread_id") for message in telegram.sent] == [5, 6, 5, None]


def test_an_upgraded_group_keeps_its_history_and_its_replies(chats, telegram):
    old, new = group(-42, "group"), group(-10042)
    telegram.migrated[old["id"]] = new["id"]
    chats.ask(chats.alice, "telegram", "Emma, the tiles are teal", chat=old)
    chats.send(chats.alice, "telegram", None, chat=new, migrate_from_chat_id=old["id"])
    chats.settle()
    chats.world.restart()
    assert "teal" in chats.ask(chats.bob, "telegram", "Emma, what colour?", chat=new)
    assert [message["to"] for message in telegram.sent] == [new["id"]] * 2


def test_a_slow_reply_shows_typing_then_drafts_without_links_and_a_quick_one_neither(chats, telegram):
    chats.ask(chats.alice, "telegram", "quick")
    assert not telegram.called("sendChatAction") + telegram.called("sendMessageDraft")
    gate = threading.Event()
    chats.model.will(Reply(["See https://shop.example/a for **more** of it. And then some"], pause=0.6, gate=gate))
    chats.send(chats.alice, "telegram", "slow")
    draft = eventually(lambda: telegram.called("sendMessageDraft"))[0]
    assert draft["text"].startswith("See https[:]//shop[.]example/a for more")
    assert telegram.called("sendChatAction")[0]["action"] == "typing"
    gate.set()
    chats.settle()
    assert telegram.sent[-1]["text"] == "See https://shop.example/a for more of it. And then some"
    assert telegram.sent[-1]["entities"] == [{"type": "bold", "offset": 31, "length": 4}]


def test_a_long_reply_arrives_whole_and_in_order_through_the_rate_limit(chats, telegram):
    lines = [f"**{number}** 🦉 {'word ' * 6}end" for number in range(600)]
    chats.model.will("\n\n".join(lines))
    chats.send(chats.alice, "telegram", "Say a lot")
    chats.settle()
    assert len(telegram.called("sendMessage")) == len(telegram.sent) + 1  # It waited as long as it was told to.
    assert " ".join(chats.shown(chats.alice, "telegram")).split() == " ".join(lines).replace("*", "").split()
    assert sum(len(message["entities"]) for message in telegram.sent) == len(lines)


def test_a_restart_resumes_a_long_reply_at_the_part_that_it_had_reached(chats, telegram):
    telegram.fail("sendMessage", None, error(429, "Too Many Requests", retry_after=1))
    chats.model.will("a " * 2000 + "\n\n" + "b " * 2000)
    chats.send(chats.alice, "telegram", "Say a lot")
    eventually(lambda: len(telegram.called("sendMessage")) == 2)
    refused_at = time.time()
    chats.world.restart()
    chats.settle()
    assert [text.strip()[0] for text in chats.shown(chats.alice, "telegram")] == ["a", "b"]
    assert telegram.sent[1]["at"] > refused_at + 0.5


def test_entities_that_telegram_refuses_fall_back_to_plain_text(chats, telegram):
    telegram.fail("sendMessage", error(400, "Bad Request: wrong HTTP URL"))
    chats.model.will("See [this](https://a.example/b)")
    assert chats.ask(chats.alice, "telegram", "hello") == "See this\nhttps://a.example/b"


def test_only_the_requester_can_confirm_and_two_presses_act_once(chats, telegram):
    chats.model.will(PROPOSAL, "Shall I?")
    chats.ask(chats.alice, "telegram", "I keep bees")
    asked = telegram.sent[0]["message"]
    confirm, reject = (button["callback_data"] for button in asked["reply_markup"]["inline_keyboard"][0])
    alice, bob = (person.subjects["telegram"] for person in (chats.alice, chats.bob))
    for where in (asked["chat"], {"id": int(bob), "type": "private"}, group()):
        telegram.press(bob, confirm, {**asked, "chat": where})
        telegram.press(bob, reject, {**asked, "chat": where})
    chats.settle()
    assert "automatic" in chats.ask(chats.alice, "telegram", f"/{confirm.replace(':', ' ')}", is_from_offline=True)
    assert "bees" not in chats.alice.say("/memories") + chats.bob.say("/memories")
    telegram.press(alice, confirm, asked)
    telegram.press(alice, confirm, asked)
    chats.settle()
    assert chats.alice.say("/memories").count("bees") == 1
    assert telegram.called("answerCallbackQuery")


def test_each_persons_photo_and_document_reach_the_model_as_their_own(chats, telegram):
    chats.model.behave = lambda body: "seen"
    for person, content in ((chats.alice, picture()), (chats.bob, picture(colour="blue"))):
        small, large = telegram.upload(b"small"), telegram.upload(content, f"AgACAgUAAxkBAAIC{person.name}")
        sizes = [{**small, "width": 9, "height": 9}, {**large, "width": 900, "height": 900}]
        chats.ask(person, "telegram", photo=sizes, caption="What is this?")
        assert chats.model.last_prompt.count("data:image/jpeg") == 1
        assert base64.b64encode(content).decode() in chats.model.last_prompt
    document = {**telegram.upload("\ufeff/new 牛乳\r\n".encode()), "file_name": "LIST.TXT"}
    assert chats.ask(chats.alice, "telegram", document=document) == "seen"
    assert "/new 牛乳" in chats.model.last_prompt
    document = {**telegram.upload(photo("HEIF")), "file_name": "IMG_0001.HEIC", "mime_type": "image/heic"}
    assert chats.ask(chats.alice, "telegram", document=document) == "seen"
    assert len(pictures_in(chats.model.last_prompt)) == 2


def test_what_cannot_be_read_gets_a_polite_answer(chats, telegram):
    telegram.rate_limits = False

    def document(content, name="a.txt"):
        return {"document": {**telegram.upload(content), "file_name": name}}

    sticker = {"type": "regular", "width": 1, "height": 1, "is_animated": False, "is_video": False}
    for words, fields in [
        ("stickers", {"sticker": {**telegram.upload(b""), **sticker}}),
        ("switched off", {"voice": {**telegram.upload(b""), "duration": 3}}),
        ("that kind of file", document(b"PK", "a.zip")),
        ("not text", document(bytes(range(256)))),
        ("too long", document(b"a" * 300_000)),
        ("too large", document(b"a" * (21 << 20))),
        ("couldn't fetch", {"document": {"file_id": "gone", "file_unique_id": "u", "file_name": "a.txt"}}),
    ]:
        assert words in chats.ask(chats.alice, "telegram", **fields)
    assert not chats.model.requests
