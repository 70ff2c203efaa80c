from emma.app.selftest.model import Reply
from tests.speech import spoken, with_real_whisper


def test_a_voice_memo_alone_is_the_senders_words_and_any_other_recording_is_data(start_mails):
    mails = start_mails(**with_real_whisper())
    mails.model.behave = lambda body: "Paris."
    for subject, text, is_own in (
        ("New Recording 3", "\nSent from my iPhone", True),
        ("Fwd: Voicemail", "", False),
        ("Voicemail", "What does she want?", False),
    ):
        mail = mails.letter(mails.alice, text, subject)
        mail.add_attachment(spoken("What is the capital of France?", "m4a"), "audio", "x-m4a", filename="Memo.m4a")
        answer = mails.answer_to(mail).text
        assert "capital of france" in answer.lower()
        assert "Paris." in answer
        said = mails.model.requests[-1]["messages"][-1]["content"].lower()
        assert "capital of france" in said
        assert ("capital of france" in said.rpartition("</attachment")[2]) == is_own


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
