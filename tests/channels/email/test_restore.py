"""Mail across a restore of everything."""

import threading

import pytest

from emma.app.selftest.model import Reply
from tests.helpers import eventually


@pytest.fixture
def backup(mails, run_emma, tmp_path):
    return lambda: run_emma(mails.world.folder, "backup", tmp_path / "emma.zip")


@pytest.fixture
def restore(mails, run_emma, tmp_path):
    def run():
        run_emma(mails.world.folder, "restore", tmp_path / "emma.zip", "--overwrite")
        mails.world.start()

    return run


def answered(mails):
    """Alice's answers, once Emma has read all the mail that there is."""
    mails.post.deliver(mails.post.office.signed(mails.letter(mails.bob, "the last")))
    eventually(lambda: mails.post.texts(mails.bob.subjects["email"]))
    mails.settle()
    return mails.post.texts(mails.alice.subjects["email"])


def test_mail_that_was_answered_since_the_backup_is_not_answered_again(mails, office, post, backup, restore):
    mails.ask(mails.alice, "before")
    backup()
    mails.ask(mails.alice, "/remember The kayak is in shed 4471")
    mails.settle()
    mails.world.stop()
    post.deliver(office.signed(mails.letter(mails.alice, "while down")))
    restore()
    before, remembered, while_down = answered(mails)
    assert "before" in before and "Saved" in remembered and "while down" in while_down
    assert "4471" not in mails.alice.say("/memories")


def test_mail_that_the_backup_caught_in_mid_answer_is_answered_once(mails, office, post, backup, restore):
    mails.model.will(Reply("Slowly", gate=(gate := threading.Event())))
    post.deliver(office.signed(mails.letter(mails.alice, "slow")))
    eventually(lambda: mails.model.requests)
    backup()
    gate.set()
    eventually(lambda: post.sent)
    mails.settle()
    mails.world.stop()
    restore()
    assert len(answered(mails)) == 1


def test_mail_that_had_no_answer_yet_gets_one_after_the_restore(mails, office, post, backup, restore):
    backup()
    mails.model.will(Reply("Never", gate=(gate := threading.Event())))
    post.deliver(office.signed(mails.letter(mails.alice, "cut off")))
    eventually(lambda: mails.model.requests)
    mails.world.stop()
    gate.set()
    restore()
    assert ["cut off" in text for text in answered(mails)] == [True]


def test_a_damaged_message_store_does_not_stop_a_restore(mails, backup, restore):
    mails.ask(mails.alice, "before")
    mails.settle()
    backup()
    mails.world.stop()
    (mails.world.folder / "channels.db").write_bytes(b"damaged" * 1000)
    restore()
    assert len(answered(mails)) == 1
