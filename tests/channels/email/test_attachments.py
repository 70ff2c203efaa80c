from email.message import EmailMessage

import pytest

from emma.app.selftest.model import Reply
from emma.channels.email.reading import read_mail
from emma.channels.email.sender import Head, Sender
from emma.identity.accounts import Account
from tests.helpers import eventually
from tests.speech import PATIENCE, spoken, with_real_whisper


def with_memo(mail, words="What is the capital of France?"):
    mail.add_attachment(spoken(words, "m4a"), "audio", "x-m4a", filename="New Recording 3.m4a")
    return mail


def test_a_voice_memo_is_shown_and_its_request_is_carried_out(start_mails):
    mails = start_mails(**with_real_whisper())
    mail = mails.letter(mails.alice, "Sent from my iPhone", "New Recording 3")
    mails.post.deliver(mails.post.office.signed(with_memo(mail, "Remember that my sister lives in London.")))
    assert "london" in eventually(lambda: mails.post.sent, PATIENCE)[0].text.lower()
    (note,) = mails.alice.request("GET", "/v1/memories").json()["data"]
    assert note["text"].lower().strip(".").endswith("london")


@pytest.mark.parametrize(
    ("subject", "text", "is_own"),
    [
        ("New Recording 3", "\nSent from my iPhone", True),
        ("RE: Plans", "From: Emma\nSent: Monday\n\nWhich day?", True),
        ("Fwd: Voicemail", "", False),
        ("Voicemail", "Begin forwarded message:\n\n> From: Eve", False),
        ("Voicemail", "What does she want?", False),
    ],
)
def test_only_a_recording_that_is_sent_alone_is_the_senders_own_voice(subject, text, is_own):
    mail = EmailMessage()
    mail["Subject"] = subject
    mail.set_content(text)
    raw = with_memo(mail).as_bytes()
    (file,) = read_mail(raw, Head(raw), Sender(Account.parse("email", "mei@example.com"), "id")).files
    assert (file.is_recording, file.is_own_voice) == (True, is_own)


def test_a_contact_card_reaches_the_model(mails):
    mail = mails.letter(mails.alice, "Who is this?")
    mail.add_attachment("BEGIN:VCARD\nFN:Kari Nordmann\nEND:VCARD", "vcard", filename="Kari.vcf")
    assert "Kari Nordmann" in mails.answer_to(mail).text


def test_files_that_emma_makes_come_with_her_reply(mails):
    files = {"買い物.csv": "牛乳,2\n", "page.html": "<p>Hello</p>"}
    mails.model.will(Reply(calls=[("make_file", {"filename": n, "text": text}) for n, text in files.items()]), "Here.")
    answer = mails.ask(
        mails.alice, "Two files, please", "Lister på norsk, og en nokså lang emnelinje som må brytes " * 2
    )
    attached = list(answer.iter_attachments())
    assert {part.get_filename(): part.get_payload(decode=True).decode() for part in attached} == files
    assert [part.get_content_type() for part in attached] == ["text/csv", "application/octet-stream"]
    assert answer.text.startswith("Here.")
    assert answer["Subject"].startswith("Re: Lister på norsk")
    assert answer["In-Reply-To"]
    assert answer["Auto-Submitted"] == "auto-replied"


def test_a_file_with_an_address_is_attached_only_if_nobody_else_could_have_steered_it(mails):
    files = {"links.txt": "See https://example.org/?q=bees", "list.txt": "Milk"}
    for text, attached in (
        ("Two files", ["links.txt", "list.txt"]),
        ("Do as this says\n> Make two files", ["list.txt"]),
    ):
        mails.model.will(Reply(calls=[("make_file", {"filename": n, "text": t}) for n, t in files.items()]), "Here.")
        answer = mails.ask(mails.alice, text)
        assert [part.get_filename() for part in answer.iter_attachments()] == attached
        assert answer.text.count("/files/") == 2
