from email.message import EmailMessage

import pytest

from emma.app.selftest.model import Reply
from emma.channels.email.reading import read_mail
from emma.channels.email.sender import Head, Sender
from emma.identity.accounts import Account
from tests.speech import spoken, with_real_whisper


def with_memo(mail):
    mail.add_attachment(spoken("What is the capital of France?", "m4a"), "audio", "x-m4a", filename="Memo.m4a")
    return mail


def test_a_voice_memo_is_shown_and_answered(start_mails):
    mails = start_mails(**with_real_whisper())
    mails.model.will("Paris.")
    answer = mails.answer_to(with_memo(mails.letter(mails.alice, "", "New Recording 3"))).text
    assert "capital of france" in answer.lower()
    assert "Paris." in answer
    assert "capital of france" in mails.model.last_prompt.lower().rpartition("</attachment")[2]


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
