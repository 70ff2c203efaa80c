"""The model gets all that the sender sees in their message, and the sender gets the files that Emma makes."""

import io
import threading

import pytest
from PIL import Image

from emma.app.selftest.model import Reply
from tests.channels.fakes.line import GROUP
from tests.channels.fakes.telegram import error, group
from tests.helpers import eventually

PLACE = {"latitude": 59.9127, "longitude": 10.7461}


@pytest.fixture
def chats(start_chats, telegram):
    telegram.rate_limits = False
    chats = start_chats()
    chats.model.behave = lambda body: "seen"
    return chats


def jpeg(width=8):
    Image.new("RGB", (width, 8)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def photo(telegram):
    return [{**telegram.upload(jpeg()), "width": 8, "height": 8}]


def last_said(chats):
    return str(chats.model.requests[-1]["messages"][-1]["content"])


@pytest.mark.parametrize("where", [{}, {"chat": group()}])
def test_a_telegram_album_is_one_turn_whichever_photo_has_the_caption(chats, telegram, where):
    video = {"video": {**telegram.upload(b""), "width": 1, "height": 1, "duration": 1}}
    for caption in (None, "@emma_test_bot Which is widest?", None):
        chats.send(chats.alice, "telegram", None, photo=photo(telegram), caption=caption, media_group_id="7", **where)
    chats.send(chats.alice, "telegram", None, **video, media_group_id="7", **where)
    chats.settle()
    assert len(chats.model.requests) == 1
    assert last_said(chats).count("data:image") == 3
    assert "Which is widest?" in last_said(chats)
    (reply,) = telegram.sent
    assert reply["text"].startswith("seen")
    assert "can't read videos" in reply["text"]


def test_an_album_takes_in_nobody_elses_photo_and_one_that_does_not_name_emma_is_not_fetched(chats, telegram):
    in_group = {"chat": group(), "media_group_id": "7"}
    chats.send(chats.bob, "telegram", None, photo=photo(telegram), **in_group)
    chats.send(chats.alice, "telegram", None, photo=photo(telegram), caption="Emma, look", **in_group)
    chats.settle()
    assert last_said(chats).count("data:image") == len(telegram.called("getFile")) == 1


def test_a_line_image_set_is_one_turn_across_a_restart_and_unsending_any_photo_removes_it(chats, line):
    alice = chats.alice.subjects["line"]
    second, first, third = (line.image(alice, jpeg(), {"id": "set", "index": n, "total": 3}) for n in (2, 1, 3))
    chats.post_to_line(second)
    chats.post_to_line(first)
    chats.world.restart()
    chats.post_to_line(third, second)
    chats.settle()
    assert line.texts(alice) == ["seen"]
    assert line.called("content") == [event["message"]["id"] for event in (first, second, third)]
    chats.ask(chats.alice, "line", "And?")
    assert "seen" in chats.model.last_prompt.partition("And?")[0]
    before = len(chats.model.requests[-1]["messages"])
    chats.post_to_line(line.event("unsend", alice, unsend={"messageId": third["message"]["id"]}))
    chats.ask(chats.alice, "line", "Now?")
    assert len(chats.model.requests[-1]["messages"]) == before  # One exchange more, and one fewer


def test_a_paste_that_telegram_cuts_is_one_command_and_what_follows_is_not_part_of_it(chats, telegram):
    text = "/remember " + "the quick brown fox " * 204 + "has a marmalade sandwich. " * 16
    for piece in (text[:4096], text[4096:].strip(), "/whoami"):
        chats.send(chats.alice, "telegram", piece)
    chats.settle()
    assert len(telegram.sent) == 2
    assert not chats.model.requests
    assert [note["text"] for note in chats.alice.request("GET", "/v1/memories").json()["data"]] == [text[10:].strip()]


def test_a_paste_in_a_group_needs_emmas_name_only_once(chats):
    for piece in ("Emma, sum up: " + "word " * 790 + "end.", "Second part. " * 20, "chatter"):
        chats.send(chats.alice, "telegram", piece, chat=group())
    chats.settle()
    assert len(chats.model.requests) == 1
    assert "end.\nSecond part." in last_said(chats)
    assert "chatter" not in last_said(chats)


def test_a_lone_message_waits_for_nothing_and_short_ones_stay_apart(chats, telegram, monkeypatch):
    for wait in ("NEXT_ITEM_WITHIN", "NEXT_TEXT_WITHIN"):
        monkeypatch.setattr(f"emma.channels.telegram.series.{wait}", 3600)
    for fields in ({"text": "hi"}, {"text": "word " * 600}, {"photo": photo(telegram)}):
        assert chats.ask(chats.alice, "telegram", **fields) == "seen"
    chats.model.will(Reply("first", gate=(gate := threading.Event())))
    for text in ("one", "two", "three"):
        chats.send(chats.bob, "telegram", text)
    eventually(lambda: chats.health("telegram")["waiting"] == 3)
    gate.set()
    chats.settle()
    assert chats.shown(chats.bob, "telegram") == ["first", "seen", "seen"]


def test_telegram_shows_the_model_what_is_replied_to_and_places_contacts_and_links(chats, telegram):
    def bobs(**fields):
        return {"reply_to_message": telegram.message(chats.bob.subjects["telegram"], chat=group(), **fields)}

    def asking(**fields):
        return {"text": "@emma_test_bot what is this?", "chat": group(), **fields}

    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}
    link = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.com/menu"}
    document = {**telegram.upload(b"kayak 900"), "file_name": "prices.txt"}
    for fields, expected in [
        (asking(**bobs(photo=photo(telegram), caption="my boat")), ["data:image", "my boat"]),
        (asking(**bobs(document=document)), ["kayak 900"]),
        (asking(**bobs(dice={"emoji": "🎲", "value": 3})), ["cannot read"]),
        (asking(external_reply={"origin": origin, "location": PLACE}), ["59.9127"]),
        ({"location": PLACE, "venue": {"location": PLACE, "title": "Opera", "address": "Oslo"}}, ["Opera", "10.7461"]),
        ({"contact": {"phone_number": "+4722334455", "first_name": "Kari"}}, ["Kari", "+4722334455"]),
        ({"text": "🍜 menu today", "entities": [link]}, ["menu (https://example.com/menu) today"]),
        ({"text": "A menu🍜 today", "entities": [link]}, ["(https://example.com/menu)", "today"]),  # It ends mid-emoji.
        ({"text": "See you at six", "forward_origin": origin}, ["From Eve", "at six"]),
    ]:
        assert chats.ask(chats.alice, "telegram", **fields) == "seen"
        assert [words for words in expected if words not in last_said(chats)] == []


def test_a_line_mention_that_ends_inside_an_emoji_loses_no_words(chats, line):
    event = line.text(chats.alice.subjects["line"], "🦉 borogove")
    event["message"]["mention"] = {"mentionees": [{"index": 0, "length": 1, "isSelf": True}]}
    chats.post_to_line(event)
    chats.settle()
    assert "borogove" in last_said(chats)


def test_line_shows_the_model_what_is_quoted_in_that_chat_alone_and_places(chats, line):
    alice, bob = chats.alice.subjects["line"], chats.bob.subjects["line"]

    def asked_about(event, **where):
        chats.ask(chats.alice, "line", "what is this?", mention=True, quoting=event["message"]["id"], **where)
        return last_said(chats)

    chats.post_to_line(image := line.image(bob, jpeg(), group=GROUP), text := line.text(bob, "borogove", group=GROUP))
    assert "data:image" in asked_about(image, group=GROUP)
    assert "borogove" in asked_about(text, group=GROUP)
    assert "does not let you read" in asked_about(text)
    assert "seen" in asked_about({"message": line.sent[-1]})
    chats.post_to_line(line.event("unsend", bob, group=GROUP, unsend={"messageId": text["message"]["id"]}))
    assert "borogove" not in asked_about(text, group=GROUP)
    chats.post_to_line(line.message(alice, "location", {**PLACE, "address": "Karl Johans gate"}))
    chats.settle()
    assert "Karl Johans gate" in last_said(chats)
    assert "59.9127" in last_said(chats)


def makes_file(chats, name, text):
    chats.model.will(Reply(calls=[("make_file", {"filename": name, "text": text})]), "Here it is.")


def test_a_file_that_emma_makes_is_attached_on_telegram_once_and_is_a_link_on_line(chats, telegram):
    makes_file(chats, "買い物.csv", "milk,2")
    telegram.fail("sendDocument", error(502, "Bad Gateway"))
    assert "/files/" in chats.ask(chats.alice, "telegram", "A list, please")
    chats.ask(chats.alice, "telegram", "/files")
    makes_file(chats, "list.csv", "tea,1")
    assert "/files/" in chats.ask(chats.alice, "line", "A list, please")
    chats.settle()
    assert telegram.documents == [(int(chats.alice.subjects["telegram"]), "買い物.csv", b"milk,2")]
    assert len(telegram.sent) == 2


def test_a_file_is_not_attached_above_the_clearance_or_once_it_is_revoked(chats, telegram):
    makes_file(chats, "card.txt", "My card number is 4111 1111 1111 1111")
    chats.ask(chats.alice, "telegram", "Write it down")
    chats.settle()
    assert [file["sensitivity"] for file in chats.alice.request("GET", "/v1/downloads").json()["data"]] == ["sensitive"]
    makes_file(chats, "list.csv", "milk,2")
    telegram.fail("sendMessage", *[error(502, "Bad Gateway")] * 2)
    chats.send(chats.bob, "telegram", "A list, please")
    (file,) = eventually(lambda: chats.bob.request("GET", "/v1/downloads").json()["data"])
    eventually(lambda: chats.health("telegram")["pending"])
    chats.bob.request("DELETE", f"/v1/downloads/{file['id']}")
    chats.settle()
    assert chats.shown(chats.bob, "telegram")
    assert telegram.documents == []
