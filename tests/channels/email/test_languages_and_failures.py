"""A mail's language, and mail whose worker fails."""

import pytest

from emma.base.worker import JobFailed, Worker
from emma.channels.email.channel import MOST_FAILURES
from emma.channels.email.sender import authenticate


def failing(monkeypatch, faults):
    """Has the worker raise each fault in turn, in place of checking a mail's sender."""
    run = Worker.run

    async def run_or_fail(self, function, *arguments, **options):
        if function is authenticate and faults:
            raise faults.pop()
        return await run(self, function, *arguments, **options)

    monkeypatch.setattr(Worker, "run", run_or_fail)


@pytest.mark.parametrize("header", ["Content-Language", "Accept-Language"])
def test_a_mail_is_answered_in_the_language_that_it_names(mails, header):
    letter = mails.letter(mails.alice, "/new")
    letter[header] = "ja-JP"
    mails.answer_to(letter)
    assert "新しい会話を始めます" in mails.post.texts(mails.alice.subjects["email"])[0]


def test_a_mail_waits_while_workers_crash_hang_or_cannot_start(mails, monkeypatch):
    codes = ["job_crashed", "job_not_started", *["job_stalled"] * MOST_FAILURES][::-1]
    failing(monkeypatch, faults := [JobFailed("It failed.", code=code) for code in codes])
    mails.ask(mails.alice, "/new")
    assert not faults and mails.post.texts(mails.alice.subjects["email"])[0].startswith("Starting")


def test_a_mail_that_is_always_too_slow_is_given_up_and_audited(mails, monkeypatch):
    failing(monkeypatch, faults := [JobFailed("It is slow.", code="job_too_slow")] * (MOST_FAILURES + 1))
    assert mails.refusal_of(mails.post.office.signed(mails.letter(mails.alice, "/new"))) == "malformed_mail"
    assert len(faults) == 1
