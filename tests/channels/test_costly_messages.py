"""Replies, files and messages that are costly, or that crash what works on them."""

import sys
import threading

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from emma.app.selftest.model import Reply
from emma.base.worker.process import COMMAND
from emma.channels.email.sending import render as render_mail
from emma.channels.line.rendering import render as render_line
from emma.channels.messages import Chat, Outgoing
from emma.channels.responder import Responder
from emma.channels.telegram.rendering import draft
from emma.channels.telegram.rendering import render as render_telegram
from emma.identity.accounts import Account
from emma.identity.authority import Claim
from tests.base.worker import jobs
from tests.features.knowledge.files import paragraph, word
from tests.helpers import eventually

MARKS = ["- ", "1. ", "> ", "*", "**", "_", "~", "`", "[", "](", "![", "|", "|-", "\n", "\n\n", "#\n", "a ", "🦉"]
patterns = st.lists(st.sampled_from(MARKS), min_size=1, max_size=3).map("".join)


def reply(text):
    return Outgoing("key", Chat("email", Claim(Account("email", "mei@example.com"))), text, None)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.builds(lambda opening, closing: opening * 300 + "end" + closing * 300, patterns, patterns))
@example("- " * 10_000 + "end")
@example("- " * 150 + "end")
@example("> " * 150 + "end")
@example((">" * 30 + "end\n\n") * 30)
@example("|" + "end" * 300 + "|b|\n|-|-|\n" + "|\\a|\n" * 300)
@example("|end" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300)
@example("> [end]: https://a.example/" + "x" * 1000 + "\n\n" + "[end]" * 100)
@example("<https://a||>\n" + "> " * 30 + "end <https://b||>")
def test_any_reply_is_rendered_in_proportion_to_its_length(text):
    most = 8000 + 10 * len(text)
    parts = render_telegram(reply(text))
    bubbles = [bubble["text"] for call in render_line(reply(text), "https://emma.example") for bubble in call]
    assert 1 <= len(parts) <= 2 + len(text) // 400
    assert sum(len(part.text) for part in parts) < most
    assert sum(map(len, bubbles)) < most
    assert len(render_mail(reply(text), "emma@example.com", "https://emma.example")[0]) < 2 * most
    assert len(draft(text)) <= 4096


def test_deep_lists_and_large_tables_of_an_ordinary_kind_keep_their_layout():
    outline = "".join(f"{'  ' * level}- **level** {level}\n" for level in range(10))
    table = "| Item | Note |\n|-|-|\n| Tea | " + "long " * 20 + "|\n" + "| Cake | fresh today |\n" * 40
    shown = "".join(part.text for part in render_telegram(reply(f"{outline}\n{table}")))
    assert f"{'  ' * 9}• level 9" in shown
    assert shown.count("Cake | fresh today   ") == 40


def test_a_kilobyte_of_nested_lists_is_one_message(chats, via):
    chats.model.will(text := "- " * 500 + "end")
    assert chats.ask(chats.alice, via, "hello") == text
    chats.settle()
    assert len(chats.shown(chats.alice, via)) == 1


def test_a_heavy_reply_arrives_whole_and_styled(chats, via):
    chats.model.will("".join(f"- **item** number {number}\n" for number in range(600)))
    chats.ask(chats.alice, via, "hello")
    chats.settle()
    lines = [line for text in chats.shown(chats.alice, via) for line in text.strip().splitlines()]
    assert lines == [f"• item number {number}" for number in range(600)]


def crash_in_worker(message):
    return jobs.crash() if sys.orig_argv[: len(COMMAND)] == COMMAND else render_telegram(message)


def test_a_reply_that_kills_its_job_is_answered_with_the_cause_once(chats):
    chats.world.services.channel_manager.channels["telegram"].render = crash_in_worker
    chats.model.will("word " * 4000)
    assert chats.ask(chats.alice, "telegram", "hello").endswith("The process that worked on it crashed.")
    assert "could not be rendered" in chats.stopped("failed")[0]["reason"]
    chats.settle()
    chats.world.restart()
    chats.settle()
    assert len(chats.shown(chats.alice, "telegram")) == 1


def send_word_file(chats, content):
    document = {**chats.telegram.upload(content), "file_name": "a.docx"}
    return chats.ask(chats.alice, "telegram", None, document=document)


def test_a_costly_or_crashing_file_is_answered_with_the_cause(chats, monkeypatch):
    assert "2,000,000 elements" in send_word_file(chats, word("<w:p/>" * 8_000_000))
    assert "250,000 characters" in send_word_file(chats, word(paragraph("word " * 60_000)))
    with monkeypatch.context() as patch:
        patch.setattr("emma.features.attachments.reading.read_file", jobs.crash)
        assert "crashed" in send_word_file(chats, word(paragraph("Kayaks")))
    assert not chats.model.requests
    send_word_file(chats, word(paragraph("Kayaks")))
    assert "Kayaks" in chats.model.last_prompt


@pytest.fixture
def two_restarts(monkeypatch):
    monkeypatch.setattr("emma.channels.intake.MAX_RESTARTS", 2)


def test_a_message_whose_turn_never_ends_is_given_up_with_an_answer(chats, two_restarts, monkeypatch):
    respond, tries = Responder.respond, []

    async def crashing(self, key, message, principal_id):
        if message.text == "poison" and not message.answer:
            tries.append(key)
            raise RuntimeError  # It leaves the message in the inbox, as a crash does.
        return await respond(self, key, message, principal_id)

    monkeypatch.setattr(Responder, "respond", crashing)
    chats.send(chats.alice, "line", "poison")
    for number in range(3):
        eventually(lambda number=number: len(tries) > number)
        chats.world.restart()
    assert "given it up" in eventually(lambda: chats.shown(chats.alice, "line"))[0]
    chats.settle()
    assert len(tries) == 3


def test_a_stop_in_good_order_is_not_counted_against_a_message(chats, two_restarts, monkeypatch):
    monkeypatch.setattr("emma.channels.intake.CLOSING_GRACE", 0.01)
    gate = threading.Event()
    chats.model.behave = lambda body: Reply("At last", gate=gate)
    chats.send(chats.alice, "line", "hello")
    for number in range(3):
        eventually(lambda number=number: len(chats.model.requests) > number)
        chats.world.restart()
    gate.set()
    assert eventually(lambda: chats.shown(chats.alice, "line")) == ["At last"]
