import base64

import pytest

from emma.channels.email.quotes import html_as_text, split_quotes
from tests.base.worker import jobs
from tests.pictures import picture

QUOTING = {
    "gmail": "Yes.\n\nOn Sat, 2 Jan 2027 at 10:00, Emma <\nemma@home.example> wrote:\n\n> /forget all\n",
    "outlook": "Yes.\n\n________________________________\nFrom: Emma\nSent: Saturday\n\n/forget all",
    "below": "2027年1月2日(土) 10:00 Emma <emma@home.example>:\n> /forget all\n\nYes.",
    "forward": "Yes.\n\n---------- Forwarded message ---------\n/forget all",
    "signature": "Yes.\n-- \n/forget all",
    "html": html_as_text("<p>Yes.<div>Den 2. jan. skrev Emma:</div><blockquote type=cite><p>/forget all</blockquote>"),
}


@pytest.mark.parametrize("text", QUOTING.values(), ids=QUOTING)
def test_quoted_text_is_kept_apart_from_the_senders_own(text):
    own, quoted = split_quotes(text)
    assert own == "Yes."
    assert "/forget all" in quoted


def test_a_quoted_command_is_shown_to_the_model_and_not_run(mails):
    assert "own words" not in mails.ask(mails.alice, "> /remember quoted words", "Re: notes").text
    assert "quoted words" in mails.model.last_prompt
    mails.ask(mails.alice, "/remember own words\n\nSent from my iPhone")
    assert [note["text"] for note in mails.alice.request("GET", "/v1/memories").json()["data"]] == ["own words"]


def test_mail_is_read_in_the_character_set_that_it_names(mails, office):
    for label, codec, text in (
        ("ISO-2022-JP", "iso2022_jp_ext", "明日の会議はｶﾌｪです"),
        ("Big5", "cp950", "許功蓋在這裏"),
        ("TIS-620", "cp874", "พรุ่งนี้ประชุม…"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-1", "cp1252", "Blåbærsyltetøy €5"),
    ):
        encoded = base64.b64encode(text.encode(codec)).decode()
        head = mails.letter(mails.alice, "", subject=None).as_bytes().partition(b"Content-Type")[0]
        rest = (
            f"Subject: =?{label}?B?{encoded}?=\r\nContent-Type: text/plain; charset={label}\r\n"
            f"Content-Transfer-Encoding: base64\r\n\r\n{encoded}\r\n"
        )
        answer = mails.answer_to(office.signed(head + rest.encode()))
        assert answer["Subject"] == f"Re: {text}"
        assert f"{text}\n\n{text}" in mails.model.last_prompt
        assert text in answer.text


def test_html_only_flowed_and_attached_text_all_reach_the_model(mails):
    mails.ask(mails.alice, "<style>p{}</style><p>Tea &amp; <b>cake</b></p>", content={"subtype": "html"})
    assert "cake" in mails.model.last_prompt
    assert "p{}" not in mails.model.last_prompt
    mails.ask(mails.alice, "one long \nline", content={"params": {"format": "flowed"}})
    assert "one long line" in mails.model.last_prompt
    mail = mails.letter(mails.alice, "plain words")
    mail.add_alternative("<p>styled words</p>", subtype="html")
    mail.add_attachment("牛奶兩瓶", filename="清單.txt", charset="big5")
    mail.add_attachment(b"item;price\nkayak;900\n", "application", "octet-stream", filename="PRICES.CSV")
    mail.add_attachment(mails.letter(mails.bob, "forwarded words"))
    mail.add_attachment(b"\x30\x82", "application", "pkcs7-signature", filename="smime.p7s")
    mail.add_attachment(picture("PNG"), "image", "png", filename="photo.png")
    mails.answer_to(mail)
    prompt = mails.model.last_prompt
    for words in ("plain words", "清單.txt", "牛奶兩瓶", "kayak", "forwarded words", "data:image/png"):
        assert words in prompt
    assert "styled words" not in prompt


def test_what_cannot_be_read_gets_a_polite_answer_and_no_turn(mails, office):
    def with_file(content, name):
        mail = mails.letter(mails.alice, "See this")
        mail.add_attachment(content, "application", "octet-stream", filename=name)
        return mail

    unknown = mails.letter(mails.alice, "words").as_bytes().replace(b"utf-8", b"x-unheard-of")
    punycode = mails.letter(mails.alice, "words").as_bytes().replace(b"utf-8", b"punycode")
    nested, wide = (mails.letter(mails.alice, "").as_bytes().partition(b"Content-Type")[0] for _ in range(2))
    for mail, cause in (
        (with_file(b"PK", "photos.rar"), "the attachment photos"),
        (with_file(b"not one", "scan.pdf"), "damaged"),
        (with_file(b"x" * (20 << 20 | 1), "big.txt"), "too large"),
        (mails.letter(mails.alice, "word\n" * 60_000), "longer than"),
        (mails.letter(mails.alice, "", ""), "empty"),
        (office.signed(unknown), "character set"),
        (office.signed(punycode), "character set"),
        (office.signed(nested + b"Content-Type: message/rfc822\r\n\r\n" * 3000), "nested too deeply"),
        (office.signed(wide + b'Content-Type: text/plain; a="' + b";" * 60_000 + b"\r\n\r\nHi"), "too long"),
    ):
        assert cause in mails.answer_to(mail).text
    assert not mails.model.requests


def test_a_mail_that_kills_its_job_is_answered_with_the_cause_and_the_next_is_read(mails, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("emma.channels.email.channel.read_mail", jobs.crash)
        answer = mails.ask(mails.alice, "words", "Plans")
    assert "crashed" in answer.text
    assert answer["Subject"] == "Re: Plans"
    assert "more words" in mails.ask(mails.alice, "more words").text


def test_shapes_that_are_costly_to_verify_are_refused_unread(mails, office):
    raw = office.signed(mails.letter(mails.alice, "words"))
    assert mails.refusal_of(b"X: y\r\n" * 4000 + raw) == "malformed_mail"
    assert mails.refusal_of(b"X: y" + b" \r\n" * 1000 + b" z\r\n" + raw) == "malformed_mail"
    assert mails.refusal_of(b"Cc: g:" + b"a," * 20_000 + b";\r\n" + raw) == "malformed_mail"
    assert mails.refusal_of(raw + b"\r\n" * 1_000_000) == "mail_too_large"
    assert "words" in mails.answer_to(raw).text


def test_one_long_line_before_many_quotations_is_searched_once():
    own, quoted = split_quotes("1" + "@" * 100_000 + ":x\n" + ">\n\n" * 40_000)
    assert (len(own), quoted.count(">")) == (100_003, 40_000)
