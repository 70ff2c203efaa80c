"""The outbox: retries, holds, and what the operator sees."""

import json
import logging
import threading

from emma.app.selftest.model import Reply
from emma.channels.messages import Outgoing
from emma.homes.sources import Sources
from emma.identity.accounts import Account
from emma.identity.authority import Claim
from tests.channels.fakes import line as fake_line
from tests.channels.fakes import telegram as fake_telegram
from tests.channels.fakes.server import HANG_UP
from tests.helpers import eventually, files_holding


def remind(chats, person, via, text, key="reminder-1"):
    """Returns a way to ask what became of it."""
    services, run = chats.world.services, chats.world.run
    caller = run(services.resolver.resolve(Claim(Account(via, person.subjects[via]))))
    run(services.channel_manager.outbox.send(Outgoing.to(caller, key, text, Sources())))
    return lambda: run(chats.world.services.channel_manager.outbox.state(key))


def move_account(chats, via, old, new):
    account = {"channel": via, "subject": chats.alice.subjects[via]}
    chats.world.admin("people.unbind", name=old, **account)
    chats.world.admin("people.bind", name=new, **account)


def test_a_message_counts_as_delivered_only_once_the_service_takes_it(chats, via):
    fake, other = getattr(chats, via), "line" if via == "telegram" else "telegram"
    fake.down = True
    state = remind(chats, chats.alice, via, "Go to the pharmacy")
    eventually(lambda: chats.health(via)["status"] == "down")
    assert "hello" in chats.ask(chats.bob, other, "hello")
    chats.world.restart()
    assert state() == "pending"
    fake.down = False
    eventually(lambda: state() == "delivered" and chats.health(via)["status"] == "up")
    remind(chats, chats.alice, via, "Go to the pharmacy")
    chats.settle()
    assert [(str(m["to"]), m["text"]) for m in fake.sent] == [(chats.alice.subjects[via], "Go to the pharmacy")]


def test_a_reminder_goes_to_the_chat_that_set_it_and_not_to_the_last_one_used(chats, via):
    chats.ask(chats.bob, via, "/reminders add in 1s Go to the pharmacy")
    chats.send(chats.alice, via, "hello")
    eventually(lambda: len(chats.shown(chats.bob, via)) == 2)
    chats.settle()
    assert "pharmacy" in chats.shown(chats.bob, via)[1]
    assert ["pharmacy" in text for text in chats.shown(chats.alice, via)] == [False]


def test_a_reply_is_held_when_its_account_changes_hands_and_goes_once_it_is_back(chats, via, run_emma):
    fake = getattr(chats, via)
    fake.fail("sendMessage", fake_telegram.error(429, "Too Many Requests", retry_after=1))
    fake.fail("message/reply", fake_line.error(500, "oops"), fake_line.error(500, "oops"))
    chats.model.will("Your locker code is quince")
    chats.send(chats.alice, via, "What is my locker code?")
    eventually(lambda: chats.health(via)["pending"])
    move_account(chats, via, "Alice", "Bob")
    [held] = chats.stopped("held")
    listing = run_emma(chats.world.folder, "channels", "deliveries").stdout
    assert all(word in listing for word in (held["id"], "Alice", "held", "binding_changed"))
    assert "quince" not in listing + json.dumps(held)

    chats.world.admin("channels.retry", ids=[held["id"]])
    chats.stopped("held")
    assert not fake.sent
    move_account(chats, via, "Bob", "Alice")
    run_emma(chats.world.folder, "channels", "retry", held["id"])
    assert eventually(lambda: chats.shown(chats.alice, via)) == ["Your locker code is quince"]


def test_a_waiting_message_is_never_answered_as_the_accounts_next_holder(chats, via):
    gate = threading.Event()
    chats.model.will(Reply("slow and private", gate=gate))
    chats.send(chats.alice, via, "first")
    chats.send(chats.alice, via, "/remember My diary is in the piano")
    eventually(lambda: chats.model.requests and chats.health(via)["waiting"] == 2)
    move_account(chats, via, "Alice", "Bob")
    gate.set()
    chats.settle()
    assert "This account has changed hands." in chats.shown(chats.alice, via)
    assert not any("private" in text for text in chats.shown(chats.alice, via))
    assert "piano" not in chats.bob.say("/memories")


def test_a_reply_is_held_when_the_channels_clearance_is_lowered(chats):
    chats.world.admin("keys.set_clearance", target="telegram", clearance="private")
    chats.telegram.fail("sendMessage", fake_telegram.error(429, "Too Many Requests", retry_after=1))
    chats.send(chats.alice, "telegram", "hello")
    eventually(lambda: chats.telegram.called("sendMessage"))
    chats.world.admin("keys.set_clearance", target="telegram", clearance="open")
    assert "clearance_lowered" in chats.stopped("held")[0]["reason"]
    assert not chats.telegram.sent


def test_a_failed_message_is_kept_until_it_is_discarded_or_a_week_old(chats, monkeypatch):
    chats.telegram.blocked.add(int(chats.alice.subjects["telegram"]))
    first, second = (remind(chats, chats.alice, "telegram", f"about the {word}", word[0]) for word in ("yak", "zebu"))
    eventually(lambda: second() == "failed")
    assert "blocked" in chats.stopped("failed")[0]["reason"]
    chats.world.admin("channels.discard", ids=["y"])
    assert first() == "discarded"
    assert not files_holding(chats.world.folder, "about the yak")
    chats.world.run(chats.world.services.channel_manager.store.expire())
    assert files_holding(chats.world.folder, "about the zebu")
    monkeypatch.setattr("emma.channels.message_store.UNDELIVERED_KEPT_FOR", 0)
    chats.world.run(chats.world.services.channel_manager.store.expire())
    assert second() == "discarded"
    assert not files_holding(chats.world.folder, "about the zebu")


def test_a_handled_message_leaves_no_copy_outside_its_home(chats, via):
    chats.ask(chats.alice, via, "The marmalade is behind the atlas")
    chats.send(chats.world.stranger(), via, "A stranger's marmalade")
    chats.settle()
    eventually(lambda: all(chats.alice.id in path for path in files_holding(chats.world.folder, "marmalade")))
    assert files_holding(chats.world.folder, "marmalade")


def test_erasing_a_person_takes_their_queued_messages_and_nobody_elses(chats):
    chats.line.down = True
    remind(chats, chats.alice, "line", "about the walrus", "a")
    remind(chats, chats.bob, "line", "about the heron", "b")
    chats.world.admin("data.erase", name="Alice")
    assert not files_holding(chats.world.folder, "walrus")
    chats.line.down = False
    chats.settle()
    assert [message["text"] for message in chats.line.sent] == ["about the heron"]


def test_no_log_at_debug_level_holds_a_token_or_content(start_chats, caplog):
    caplog.set_level(logging.DEBUG)
    chats = start_chats(EMMA_LOG_LEVEL="debug")
    chats.telegram.fail("sendMessage", HANG_UP, fake_telegram.error(400, "Bad Request: kumquat"))
    chats.line.fail("message/reply", fake_line.error(400, "kumquat"))
    chats.model.behave = lambda body: "kumquat"
    document = {**chats.telegram.upload(b"kumquat"), "file_name": "a.txt"}
    chats.send(chats.alice, "telegram", None, document=document)
    chats.send(chats.alice, "line", "kumquat")
    eventually(lambda: len(chats.stopped("failed")) == 2)
    chats.world.restart(EMMA_TELEGRAM_API_URL=chats.world.url("public"))  # Answers, but is no Bot API
    eventually(lambda: chats.health("telegram")["problem"])

    written = (chats.world.folder / "logs" / "emma.log").read_text()
    assert "will be tried again" in written
    seen_by_operator = caplog.text + written + json.dumps(chats.world.admin("channels.deliveries"))
    for secret in (fake_telegram.TOKEN.partition(":")[2], fake_line.TOKEN, fake_line.SECRET, "kumquat"):
        assert secret not in seen_by_operator
