import base64
import threading
import time

import pytest

from emma.app.selftest.model import Reply
from tests.channels.fakes.line import GROUP, ROOM, SECRET, error, signed
from tests.channels.fakes.server import HANG_UP
from tests.helpers import eventually, files_holding
from tests.pictures import picture


def unsend(line, event, subject, **where):
    return line.event("unsend", subject, unsend={"messageId": event["message"]["id"]}, **where)


def test_only_a_body_with_its_own_signature_is_taken(chats, line):
    from linebot.v3 import WebhookParser

    def post(body, headers):
        return chats.world.http.post(chats.world.url("public") + "/line/webhook", content=body, headers=headers)

    body, headers = signed([line.text(chats.alice.subjects["line"], "こんにちは")])
    assert WebhookParser(SECRET).parse(body.decode(), headers["X-Line-Signature"])
    for forged in ((body, {}), (body + b" ", headers), (body, {"X-Line-Signature": "é".encode()})):
        assert post(*forged).status_code == 403
    assert post(*signed("no list")).status_code == 400
    assert post(*signed([])).status_code == 200
    assert post(*signed([7, {"type": "message"}])).status_code == 200
    assert not chats.model.requests
    assert post(body, headers).status_code == 200
    assert "こんにちは" in eventually(lambda: line.sent)[0]["text"]


def test_the_webhook_is_answered_before_the_turn_which_shows_loading(chats, line):
    gate = threading.Event()
    chats.model.will(Reply("done", gate=gate))
    chats.send(chats.alice, "line", "Take your time")
    assert eventually(lambda: line.called("chat/loading/start"))[0]["chatId"] == chats.alice.subjects["line"]
    gate.set()
    assert eventually(lambda: line.sent)[0]["by"] == "reply"


def test_one_request_holds_several_people_in_any_order(chats, line):
    alice, bob, now = chats.alice.subjects["line"], chats.bob.subjects["line"], int(time.time() * 1000)
    chats.post_to_line(
        line.text(alice, "apricot", timestamp=now + 5),
        line.text(bob, "banana"),
        line.text(alice, "almond", timestamp=now),
    )
    chats.settle()
    first, second = line.texts(alice)
    assert ("almond" in first, "apricot" in first, "apricot" in second, "banana" in second) == (
        True,
        False,
        True,
        False,
    )
    assert "almond" not in line.texts(bob)[0]


def test_without_a_user_id_there_is_no_principal_and_on_standby_no_word(chats, line):
    chats.post_to_line(
        line.text(None, "hello", group=GROUP, mention=True),
        line.text(GROUP, "hello", group=GROUP, mention=True),
        line.text(chats.alice.subjects["line"], "hello", mode="standby"),
        line.event("unfollow", chats.alice.subjects["line"]),
        line.event("join", None, group=GROUP),
    )
    chats.settle()
    assert not chats.model.requests
    assert [(message["to"], "who sent" in message["text"]) for message in line.sent] == [(GROUP, True)]


def test_groups_and_rooms_answer_to_a_mention_or_a_quote_and_keep_apart(chats, line):
    assert "Robo" not in chats.ask(chats.alice, "line", "The tiles are teal", group=GROUP, mention=True)
    chats.settle()
    assert "teal" in chats.ask(chats.bob, "line", "What colour?", group=GROUP, quoting=line.sent[0]["id"])
    assert "teal" not in chats.ask(chats.bob, "line", "What colour?", group=ROOM, mention=True)
    assert [message["to"] for message in line.sent] == [GROUP, GROUP, ROOM]


def test_a_slow_answer_goes_once_by_push_or_is_kept_when_the_quota_is_spent(chats, line, monkeypatch):
    clock, delay = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: clock() + delay[0])

    def slowly(body):
        delay[0] += 90
        return "The answer is quince"

    chats.model.behave = slowly
    line.fail("message/push", HANG_UP)
    chats.send(chats.alice, "line", "Think hard")
    chats.settle()
    assert [message["by"] for message in line.sent] == ["push"]
    assert (len(line.called("message/push")), line.called("message/reply")) == (2, [])

    line.quota = 0
    chats.send(chats.alice, "line", "Think again")
    [failed] = chats.stopped("failed")
    assert "quota" in failed["reason"]
    assert "quince" not in str(failed)
    line.quota = 1
    chats.world.admin("channels.retry", ids=[failed["id"]])
    eventually(lambda: len(line.sent) == 2)


@pytest.mark.parametrize(
    ("reply_faults", "push_faults", "by"),
    [
        ([HANG_UP], [], "reply"),
        ([error(500, "oops")], [], "reply"),
        ([error(400, "Invalid reply token")], [], "push"),
        ([error(400, "Invalid reply token")], [error(429, "rate limit"), HANG_UP], "push"),
    ],
)
def test_whatever_goes_wrong_the_answer_shows_once(chats, line, reply_faults, push_faults, by):
    line.fail("message/reply", *reply_faults)
    line.fail("message/push", *push_faults)
    chats.send(chats.alice, "line", "hello")
    chats.settle()
    assert [message["by"] for message in line.sent] == [by]


def test_no_push_is_spent_on_a_stranger(chats, line):
    line.fail("message/reply", error(400, "Invalid reply token"))
    chats.send(chats.world.stranger(), "line", "hello")
    chats.settle()
    assert (len(line.called("message/reply")), line.called("message/push")) == (1, [])


def test_a_long_answer_arrives_whole_as_plain_text(chats, line):
    chats.model.will("**Look** at [this](https://evil.example/x)\n\n" + "🦉 " * 9000)
    chats.send(chats.alice, "line", "Say a lot")
    chats.settle()
    text = "".join(chats.shown(chats.alice, "line"))
    assert text.startswith("Look at this (https://evil.example/x)")
    assert text.count("🦉") == 9000
    assert [message["by"] for message in line.sent][4:6] == ["reply", "push"]


def test_a_confirm_button_sends_the_pressers_own_command(chats, line):
    chats.model.will(Reply(calls=[("propose_memory", {"text": "Alice keeps bees"})]), "Shall I?")
    chats.ask(chats.alice, "line", "I keep bees")
    confirm = line.sent[0]["quickReply"]["items"][0]["action"]["text"]
    assert "Nothing of yours" in chats.ask(chats.bob, "line", confirm)
    chats.ask(chats.alice, "line", confirm)
    assert "bees" in chats.alice.say("/memories")


def test_an_image_is_fetched_from_line_alone_and_only_for_a_known_sender(chats, line):
    alice, line.not_ready = chats.alice.subjects["line"], 1
    external = {"contentProvider": {"type": "external", "originalContentUrl": f"{line.url}/x"}, "quoteToken": "q"}
    sticker = {"packageId": "1", "stickerId": "1", "stickerResourceType": "STATIC", "quoteToken": "q"}
    chats.post_to_line(
        image := line.image(alice, picture()),
        line.image("U" + "5" * 32, b"a stranger's"),
        line.message(alice, "image", external),
        line.message(alice, "sticker", sticker),
    )
    chats.settle()
    assert base64.b64encode(picture()).decode() in chats.model.last_prompt
    assert line.called("content") == [image["message"]["id"]] * 2
    assert ["can't read" in text for text in line.texts(alice)] == [False, True, True]


@pytest.mark.parametrize("group", [None, GROUP])
def test_unsend_deletes_our_copy_and_leaves_the_rest(chats, line, group):
    alice = chats.alice.subjects["line"]
    chats.model.will("ok", "Noted: marmalade", "ok")
    said = ("Emma, before", "Emma, marmalade", "Emma, after")
    _, regretted, _ = (chats.send(chats.alice, "line", text, group=group) for text in said)
    chats.post_to_line(unsend(line, regretted, chats.bob.subjects["line"]))
    chats.settle()
    assert files_holding(chats.world.folder, "marmalade")
    chats.post_to_line(unsend(line, regretted, None if group else alice, group=group))
    chats.settle()
    assert not files_holding(chats.world.folder, "marmalade")
    history = chats.ask(chats.alice, "line", "Emma, so?", group=group)
    assert "Emma, before" in history
    assert "Emma, after" in history


def test_a_message_that_is_unsent_before_its_turn_is_never_read(chats, line):
    alice, gate = chats.alice.subjects["line"], threading.Event()
    chats.model.will(Reply("slow", gate=gate))
    chats.send(chats.alice, "line", "first")
    waiting, late = chats.send(chats.alice, "line", "marmalade"), line.text(alice, "marmalade")
    chats.post_to_line(unsend(line, waiting, alice), unsend(line, late, alice))
    chats.post_to_line(late)
    gate.set()
    chats.settle()
    assert (line.texts(alice), len(chats.model.requests)) == (["slow"], 1)
    assert not files_holding(chats.world.folder, "marmalade")
