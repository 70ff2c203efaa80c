"""What the pages say of deliveries, keys, names, totals, files and refusals is true."""

import re
import time

import pytest

from tests.channels.fakes.telegram import FakeTelegram, error
from tests.helpers import eventually, files_holding
from tests.web.visitors import Visitor, text_of


@pytest.fixture
def operator(world):
    return Visitor.operator(world)


@pytest.fixture
def telegram():
    with FakeTelegram() as telegram:
        yield telegram


def status(world):
    return world.admin("channels.health")[0]["status"]


def test_a_send_that_keeps_failing_is_undelivered_and_the_channel_down_until_one_goes(
    start_world, telegram, monkeypatch
):
    monkeypatch.setattr("emma.channels.outbox.backoff", lambda failures: 3000)
    world = start_world(**telegram.settings)
    operator, chat = Visitor.operator(world), world.add_person("Alice").subjects["telegram"]
    world.model.will("First", "Second")

    def failing_reply():
        telegram.fail("sendMessage", error(502, "Bad Gateway"))
        telegram.say(chat, "hi")
        return eventually(lambda: [row for row in world.admin("channels.deliveries") if row["next_try_at"]])[0]["id"]

    first = failing_reply()
    assert "Undelivered 1" in text_of(operator.read("overview"))
    assert all(shown in operator.read("channels") for shown in ("the next at", "Try now"))
    operator.do("channels/discard", id=first)
    assert status(world) == "down"

    operator.do("channels/retry", id=failing_reply())
    assert eventually(lambda: telegram.texts(chat), timeout=20) == ["Second"]
    eventually(lambda: status(world) == "up")


def test_each_refusal_is_counted_once_and_dated_after_its_cause(start_world, telegram):
    world = start_world(**telegram.settings)
    world.admin("people.add", names=["Carol", "Dan"])
    on_telegram, by_gateway = world.stranger().subjects["telegram"], world.stranger()
    for number, text in enumerate(("hi", "AAAA-AAAA-AAAA", world.admin("people.invite", name="Carol")), 1):
        telegram.say(on_telegram, text)
        eventually(lambda number=number: len(telegram.texts(on_telegram)) == number)
    for text in ("hi", "AAAA-AAAA-AAAA", world.admin("people.invite", name="Dan")):
        by_gateway.complete(text, via="line")
    entries = world.admin("audit.listing", limit=100)
    counts = sorted((each["details"]["reason"], each["details"]["count"]) for each in entries if not each["number"])
    assert counts == [("invalid_code", 1)] * 2 + [("unknown_account", 1)] * 2

    world.admin("people.suspend", name="Dan")
    by_gateway.complete("hi", via="line")
    assert [each["action"] for each in world.admin("audit.listing", limit=100)[-2:]] == ["people.suspend", "refused"]


def test_keys_are_told_apart_by_name_and_last_use_until_their_person_is_erased(world, alice, operator):
    owner = Visitor.by_chat(alice, "telegram")
    operator.do("people/key", id=alice.id, key_name="quince laptop")
    began = time.time()
    alice.request("GET", "/v1/profile")
    world.restart()
    first, second = (key for key in world.admin("keys.listing") if key["kind"] == "personal")
    assert (first["used_at"] >= began, second["used_at"]) == (True, None)
    assert re.search("Key 1 .* last used .* quince laptop .* no use recorded", text_of(owner.read("access")))

    world.admin("keys.revoke", key_id=second["id"])
    assert "keys.revoke key “quince laptop”" in text_of(operator.read("audit"))
    world.admin("data.erase", name="Alice")
    assert not files_holding(world.folder, "quince")


def test_a_gateways_clearance_says_what_it_replaces_and_can_be_taken_back(world, alice, operator):
    alice.say("/remember my locker code is quince")
    assert "quince" not in alice.say("my locker code?", via="telegram")
    gateway = world.admin("keys.listing")[-1]["id"]
    assert "Voice sensitive, Telegram open" in operator.read("keys")

    for target in (gateway, "telegram"):
        for level, is_shown in (("private", True), ("default", False)):
            operator.do("keys/clearance", target=target, level=level)
            assert ("quince" in alice.say("my locker code?", via="telegram")) == is_shown


def test_an_erasure_leaves_the_totals(world, alice, bob):
    for person in (alice, bob):
        person.say("hi")
    world.admin("data.erase", name="Alice")
    assert world.admin("usage.by_day")[-1]["turns"] == 2
    world.admin("data.erase", name="Bob")
    assert world.admin("usage.by_day")[-1]["turns"] == 2


def test_a_name_may_hold_joiners_and_can_be_changed(world, alice, operator):
    name = "علی\u200cرضا"
    assert "Added" in operator.do("people/add", name=name)
    for refused in (name.replace("\u200c", ""), "\u200c", "a\u202eb", "Ali\u200cce"):
        operator.fails("people/add", name=refused)
    assert "already called" in operator.fails("people/rename", id=alice.id, name=name)

    operator.do("people/rename", id=alice.id, name="Alicia")
    assert "Alicia" in alice.say("/whoami")
    assert [person["name"] for person in world.admin("people.listing")] == ["Alicia", name]


def test_a_public_link_is_shown_and_withdrawn_and_the_file_stays(world, alice, bob):
    private = alice.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "a"}).json()
    owner = Visitor.by_chat(alice)
    assert "only you private" in text_of(owner.read("files"))
    owner.do("files/publish", id=private["id"])
    public = re.search(r"<code>(http[^<]*)</code><button[^>]*data-copy", owner.read("files"))[1]
    Visitor.by_chat(bob).fails("files/withdraw", id=private["id"])
    assert world.http.get(public).text == "a"

    owner.do("files/withdraw", id=private["id"])
    assert (world.http.get(public).status_code, owner.http.get(private["url"]).text) == (404, "a")


def test_a_document_that_is_not_published_looks_like_a_failure_and_its_preview_says_that_it_is_cut(model, operator):
    model.behave = lambda body: "I cannot say"
    assert "Not published" in operator.fails("knowledge/add", name="short", text="The bins go out on Tuesdays.")
    assert "Read all" not in operator.read("knowledge")

    operator.fails("knowledge/add", name="long", text="The gate sticks in winter. " * 200)
    assert "Read all 5,399 characters" in operator.read("knowledge")
