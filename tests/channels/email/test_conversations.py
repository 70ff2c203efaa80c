import threading

from emma.app.selftest.model import Reply, shown
from tests.channels.email.dovecot import PASSWORD
from tests.helpers import eventually, files_holding, later


def test_a_stranger_joins_with_a_code_in_the_subject_or_the_body(mails):
    for name, place in (("Mei", "subject"), ("Ola", "text")):
        mails.world.admin("people.add", names=[name])
        invitation = mails.world.admin("people.invite", name=name)
        code = invitation if isinstance(invitation, str) else invitation["code"]
        stranger = mails.world.stranger()
        mails.ask(stranger, **{"text": "Thanks!", "subject": "Joining", place: code})
        assert name in mails.ask(stranger, "/whoami").text


def test_a_fact_saved_by_mail_is_its_owners_elsewhere_and_the_answer_goes_to_no_one_else(mails):
    mails.ask(mails.alice, "/remember The kayak is in shed 4471")
    assert "4471" in mails.alice.say("Where is the kayak?", via="telegram")
    others = {"Reply_To": "team@example.com", "Cc": mails.bob.subjects["email"], "Sender": "boss@example.com"}
    answer = mails.ask(mails.alice, "Where is the kayak?", **others)
    assert "4471" in answer.text
    assert answer.recipients == [answer["To"]] == [mails.alice.subjects["email"]]
    assert "4471" not in mails.ask(mails.bob, "Where is the kayak?").text


def test_threads_are_looked_up_inside_the_person(mails):
    first = mails.ask(mails.alice, "About the loan", Message_ID=(long_id := f"<{'a' * 70}@x>"))
    assert first["In-Reply-To"] == first["References"] == long_id
    for citing in ({"In_Reply_To": first["Message-ID"]}, {"References": f"{long_id} {first['Message-ID']}"}):
        assert "loan" in mails.ask(mails.alice, "And then?", "Re: Hello", **citing).text
        assert "loan" not in mails.ask(mails.bob, "And then?", "Re: Hello", **citing).text
    assert "loan" not in mails.ask(mails.alice, "Something new").text


def test_a_slow_answer_and_a_quick_one_each_keep_their_thread(mails, office):
    gate = threading.Event()
    mails.model.behave = lambda body: Reply("Slow", gate=gate) if "Taxes" in shown(body) else "Quick"
    mails.post.deliver(office.signed(mails.letter(mails.alice, "?", "Taxes", Message_ID="<taxes@x>")))
    mails.ask(mails.alice, "?", "Lunch", Message_ID="<lunch@x>")
    gate.set()
    eventually(lambda: len(mails.post.sent) == 2)
    assert [(mail["Subject"], mail["In-Reply-To"], mail.text) for mail in mails.post.sent] == [
        ("Re: Lunch", "<lunch@x>", "Quick"),
        ("Re: Taxes", "<taxes@x>", "Slow"),
    ]


def test_a_subject_stays_text(mails, office):
    head = b"Subject: =?utf-8?q?Hi=0D=0ABcc:_eve@example.com?= C:\\users\r\n"
    answer = mails.answer_to(office.signed(head + mails.letter(mails.alice, "?", None).as_bytes()))
    assert (answer["Subject"], answer["Bcc"]) == ("Re: Hi Bcc: eve@example.com C:\\users", None)


def test_mail_from_downtime_is_answered_once_even_if_the_server_renumbers_it(mails, office, post):
    mails.ask(mails.alice, "first")
    mails.world.stop()
    post.deliver(office.signed(mails.letter(mails.alice, "while down")))
    mails.world.start()
    eventually(lambda: len(post.sent) == 2)
    mails.world.stop()
    before = post.imap.status("INBOX", "(UIDVALIDITY)")
    office.dovecot.renumber(post.address)
    with office.dovecot.session(post.address) as post.imap:
        assert post.imap.status("INBOX", "(UIDVALIDITY)") != before
        mails.world.start()
        assert "third" in mails.ask(mails.alice, "third").text
        assert b"UNSEEN 3" in post.imap.status("INBOX", "(UNSEEN)")[1][0]
    mails.settle()
    assert len(post.sent) == 3


def test_idle_brings_mail_without_polling_and_polling_without_idle(start_mails):
    mails = start_mails(EMMA_EMAIL_POLL_SECONDS="1500")
    for text in ("one", "two"):
        assert text in mails.ask(mails.alice, text).text
    mails.world.restart(EMMA_EMAIL_IDLE="false", EMMA_EMAIL_POLL_SECONDS="0.05")
    for text in ("three", "four"):
        assert text in mails.ask(mails.alice, text).text


def test_mail_waits_out_a_dns_failure_and_holds_up_nobody(mails, office, post):
    mails.world.admin("people.bind", name="Bob", channel="email", subject="bob@slow.example")
    office.failing_domains.add("slow.example")
    post.deliver(office.signed(post.letter("bob@slow.example", "patience"), "slow.example"))
    assert mails.ask(mails.alice, "meanwhile").recipients == [mails.alice.subjects["email"]]
    eventually(lambda: "DNS" in (mails.health()["problem"] or ""))
    mails.world.restart()
    office.failing_domains.clear()
    assert "patience" in eventually(lambda: post.texts("bob@slow.example"))[0]


def test_a_busy_smtp_server_is_tried_again_and_a_refusal_is_shown_without_content(mails, office, post):
    post.refusals.append("451 Try later")
    assert "kayak" in mails.ask(mails.alice, "kayak").text
    post.refusals.append("550 No kayak for you")
    post.deliver(office.signed(mails.letter(mails.alice, "kayak")))
    eventually(lambda: mails.health()["failed"])
    (failed,) = mails.world.admin("channels.deliveries")
    assert "550" in failed["reason"]
    assert "kayak" not in str(failed)


def test_xoauth2_outlives_its_access_token_and_a_restart_and_is_never_logged(start_mails, office, post):
    mails = start_mails(**post.oauth_settings(), EMMA_LOG_LEVEL="debug")
    assert "kayak" in mails.ask(mails.alice, "kayak").text
    with later(hours=2):
        assert "two" in mails.ask(mails.alice, "two").text
    mails.world.restart()
    assert "three" in mails.ask(mails.alice, "three").text
    for secret in ("kayak", *office.access_tokens, *office.refresh_tokens):
        assert not files_holding(mails.world.folder / "logs", secret)


def test_connect_saves_only_a_login_that_works_on_servers_that_are_trusted(tmp_path, office, post, run_emma):
    def connect(password, **options):
        servers = ("--imap", f"127.0.0.1:{office.dovecot.port}", "--smtp", f"127.0.0.1:{post.smtp_port}")
        return run_emma(tmp_path, "connect", "email", post.address, *servers, input=password, **options).stderr

    assert "certificate is not trusted" in connect(PASSWORD, ok=False)
    assert "does not accept the login" in connect("wrong", ok=False, EMMA_EMAIL_CA_FILE=office.ca_file)
    assert not files_holding(tmp_path, post.address)
    assert PASSWORD not in connect(PASSWORD, EMMA_EMAIL_CA_FILE=office.ca_file)
    assert f"EMMA_EMAIL_SMTP_PORT='{post.smtp_port}'" in (tmp_path / "emma.env").read_text()
