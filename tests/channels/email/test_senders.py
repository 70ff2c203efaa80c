import time
from email.utils import formatdate

import pytest

from emma.channels.email.verdicts import vouches_for
from tests.channels.email.post import SIGNED
from tests.helpers import eventually

VERDICTS = {
    "gmail": [
        "mx.google.com; dkim=pass header.i=@example.com header.s=mail header.b=Ab/c+D; spf=pass (google.com: domain of"
        " a@example.com designates 192.0.2.1) smtp.mailfrom=a@example.com; dmarc=pass (p=NONE) header.from=example.com"
    ],
    "microsoft": [
        "spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.com; dkim=pass (signature was verified)"
        " header.d=example.com;dmarc=pass action=none header.from=example.com;compauth=pass reason=100"
    ],
    "fastmail": [
        "phl-mx-04.messagingengine.com; x-csa=none; x-ptr=pass smtp.helo=mail.example.com",
        "phl-mx-04.messagingengine.com; bimi=skipped (DMARC Policy is not at enforcement)",
        "phl-mx-04.messagingengine.com; arc=none (no signatures found)",
        "phl-mx-04.messagingengine.com; dkim=pass (2048-bit rsa key sha256) header.d=example.com;"
        " dmarc=pass policy.published-domain-policy=none (p=none,d=none) header.from=example.com",
    ],
    "icloud": [
        'bimi.icloud.com; bimi=skipped reason="insufficient dmarc"',
        "arc.icloud.com; arc=none",
        "dmarc.icloud.com; dmarc=pass header.from=example.com",
        "dkim-verifier.icloud.com; dkim=pass header.d=example.com header.i=@example.com",
        "spf.icloud.com; spf=pass smtp.mailfrom=a@example.com",
    ],
}


def stamped(headers, raw):
    return "".join(f"Authentication-Results: {header}\r\n" for header in headers).encode() + raw


def test_only_a_mail_that_meets_all_four_conditions_opens_a_profile(mails, office, post):
    address, sign = mails.alice.subjects["email"], office.signed

    def letter(**fields):
        return mails.letter(mails.alice, "What is my locker code?", **fields).as_bytes()

    def written_by(line):
        return sign(f"From: {line}\r\n".encode() + letter(From=None))

    cases = {
        "unverified_sender": [
            letter(),
            stamped(VERDICTS["gmail"], letter()),
            sign(letter(), "other.example"),
            sign(letter(), "sub.example.com"),
            sign(letter()).replace(b"locker", b"alarm"),
            sign(letter()).replace(b"s=mail", b"s=gone"),
            sign(letter(), length=True) + b"And more\r\n",
            sign(letter(), signature_algorithm=b"rsa-sha1"),
            *(sign(letter(), headers=set(SIGNED) - {name}) for name in ("to", "subject", "date")),
            f"Cc: {post.address}\r\n".encode() + sign(letter(To="x@example.com"), headers=set(SIGNED) - {"cc"}),
        ],
        "repeated_header": [f"{name}: x\r\n".encode() + sign(letter()) for name in ("From", "To", "Subject", "Date")],
        "ambiguous_sender": [
            written_by(f"{address} <eve@example.com>"),
            written_by(f"{address}, eve@example.com"),
            written_by(f"Family: {address};"),
            written_by("ann@"),
            written_by(address.replace("person1", "=?utf-8?q?person1?=")),
        ],
        "not_addressed_to_emma": [sign(letter(To="x@example.com")), sign(letter(To=f'"{post.address}" <x@y.example>'))],
        "stale_mail": [sign(letter(Date=formatdate(time.time() + days * 86400))) for days in (-4, 2)],
        "unknown_account": [written_by(f'"{address}" <eve@example.com>'), written_by(address.replace("@", "+x@"))],
    }
    for reason, raws in cases.items():
        assert [mails.refusal_of(raw) for raw in raws] == [reason] * len(raws)
    for raw in (
        sign(letter()),
        sign(sign(letter()), "relay.example"),
        sign(letter(To="x@example.com", Cc=f"Emma <{post.address.upper()}>"), canonicalize=(b"simple", b"simple")),
        written_by(f'"Lin, 美玲" <{address.upper()}>'),
        written_by(f"{address} (Alice)"),
    ):
        assert mails.answer_to(raw).recipients == [address]


def test_a_copy_of_a_mail_is_not_answered_even_under_a_new_unsigned_id(mails, office):
    whole = office.signed(mails.letter(mails.alice, "one"))
    loose = office.signed(mails.letter(mails.alice, "two", Message_ID="<a@x>"), headers=SIGNED[:-1])
    for raw in (whole, loose, whole, loose.replace(b"<a@x>", b"<b@x>")):
        mails.post.deliver(raw)
    mails.post.deliver(office.signed(mails.letter(mails.bob, "last")))
    eventually(lambda: mails.post.texts(mails.bob.subjects["email"]))
    mails.settle()
    assert len(mails.post.sent) == 3


def test_automatic_mail_is_never_answered_and_emmas_own_says_that_it_is(mails, office, post):
    for marks in (
        {"Auto_Submitted": "auto-replied"},
        {"Return_Path": "<>"},
        {"Precedence": "Bulk"},
        {"List_Id": "<family.example.com>"},
        {"From": post.address},
    ):
        assert mails.refusal_of(office.signed(mails.letter(mails.bob, "I am away", **marks))) == "automatic_mail"
    answer = mails.ask(mails.bob, "I am back", Auto_Submitted="no")
    assert (answer["Auto-Submitted"], answer["X-Auto-Response-Suppress"]) == ("auto-replied", "All")


def test_a_responder_that_hides_what_it_is_meets_the_cap_and_others_do_not(start_mails, office, monkeypatch):
    monkeypatch.setattr("emma.channels.email.channel.HOUR", 10**9)  # So that no hour ends during the test
    mails = start_mails(EMMA_EMAIL_MAX_PER_HOUR="2")
    assert ["more mail from you" in mails.ask(mails.bob, "away").text for _ in range(3)] == [False, False, True]
    assert mails.refusal_of(office.signed(mails.letter(mails.bob, "away"))) == "too_much_mail"
    assert "still here" in mails.ask(mails.alice, "still here").text


def test_a_configured_providers_verdict_counts_and_nobody_elses(start_mails, office):
    mails = start_mails(EMMA_EMAIL_PROVIDER="microsoft", EMMA_EMAIL_TRUST_PROVIDER="true")

    def stored(**options):
        """Altered after its check, as a provider's stored copy may be."""
        return office.signed(mails.letter(mails.alice, "question"), **options) + b"Scanned\r\n"

    passed = VERDICTS["microsoft"]
    failed = [passed[0].replace("pass", "fail")]
    for raw in (
        stored(),
        stamped(failed + passed, stored()),
        stamped(VERDICTS["gmail"], stored()),
        stamped(passed, stored(length=True)),
        stamped(passed, mails.letter(mails.alice, "unsigned").as_bytes()),
    ):
        assert mails.refusal_of(raw) == "unverified_sender"
    assert "question" in mails.answer_to(stamped(passed, stored())).text


@pytest.mark.parametrize("provider", VERDICTS)
def test_each_providers_headers_are_read_in_its_own_shape(provider):
    headers = VERDICTS[provider]
    assert vouches_for(provider, headers, "example.com")
    assert not vouches_for(provider, headers, "other.example")
    assert not vouches_for(provider, headers + headers, "example.com")
    assert not vouches_for(provider, ["relay.example; spf=pass", *headers], "example.com")
    for method in ("dkim", "dmarc"):
        assert not vouches_for(
            provider, [h.replace(f"{method}=pass", f"{method}=fail") for h in headers], "example.com"
        )
    assert not any(vouches_for(other, headers, "example.com") for other in VERDICTS if other != provider)


def test_a_verdict_is_not_taken_from_a_comment_a_quoted_string_or_another_clause():
    passed = "dkim=pass header.d=example.com"
    for clauses in (
        f"spf=pass (a (b); {passed} )",
        f'spf=pass smtp.mailfrom="x; {passed} "@evil.example',
        "dkim=pass header.d=evil.example; dkim=fail header.d=example.com",
        f"spf=pass (never closed; {passed}",
    ):
        assert not vouches_for("gmail", [f"mx.google.com; {clauses}"], "example.com")
    assert vouches_for("gmail", [f"mx.google.com; {passed}"], "example.com")
    assert vouches_for("microsoft", [f"mx.microsoft.com 1; {passed}"], "example.com")
