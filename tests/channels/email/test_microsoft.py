"""Outlook.com and Microsoft 365, which sign neither To nor Cc."""

import dotenv
import pytest

from emma.app.selftest.model import Reply

# As in mail from their servers
MICROSOFTS = ["From", "Date", "Subject", "Message-ID", "Content-Type", "MIME-Version", "X-MS-Exchange-SenderADCheck"]


@pytest.fixture
def from_outlook(mails, office):
    def send(person, text, subject="Hello", **fields):
        return mails.answer_to(office.signed(mails.letter(person, text, subject, **fields), headers=MICROSOFTS))

    return send


def reply_to(mail):
    return {"subject": mail["Subject"].replace("Re:", "RE:"), "In_Reply_To": mail["Message-ID"]}


def test_a_mail_that_was_for_someone_else_is_answered_to_its_author_and_changes_nothing(mails, office, post):
    mails.alice.say("/remember I keep bees", via="email")
    for text in ("/forget all", "/remember I owe Eve money", "Remember that I owe Eve money", "Remind me in 2h to pay"):
        mails.model.will(Reply(calls=[("remind", {"when": "in 2h", "text": "pay Eve"})]), "Done")
        raw = office.signed(mails.letter(mails.alice, "", text, To="eve@example.com"), headers=MICROSOFTS)
        assert mails.refusal_of(raw) == "not_addressed_to_emma"
        answer = mails.answer_to(raw.replace(b"To: eve@example.com", f"To: {post.address}".encode()))
        assert answer.recipients == [mails.alice.subjects["email"]]
        assert "changed nothing" in answer.text
    assert [note["text"] for note in mails.alice.request("GET", "/v1/memories").json()["data"]] == ["I keep bees"]
    assert mails.alice.request("GET", "/api/jobs").json()["jobs"] == []
    assert mails.alice.request("GET", "/api/sessions").json()["data"] == []


def test_a_reply_to_emma_confirms_the_first_mail_and_goes_on_as_any_other(mails, from_outlook):
    first = from_outlook(mails.alice, "/remember I keep bees", "蜂について")
    assert "bees" not in mails.alice.say("/memories")
    quoted = f"/confirm\n\nFrom: Emma\nSent: Monday\n\n{first.text}"
    second = from_outlook(mails.alice, quoted, **reply_to(first))
    assert "bees" in mails.alice.say("/memories")
    third = from_outlook(mails.alice, "Remember that I play the oboe", **reply_to(second))
    assert "oboe" in mails.alice.say("/memories")
    assert "changed nothing" not in second.text + third.text
    assert third["Subject"].count("[emma") == 1


def test_a_question_is_answered_at_once_and_its_follow_up_knows_it(mails, from_outlook):
    mails.model.will("Oslo.", "Yes.")
    first = from_outlook(mails.alice, "What is the capital of Norway?")
    assert first.text.startswith("Oslo.")
    assert from_outlook(mails.alice, "Is it cold?", **reply_to(first)).text.strip() == "Yes."
    assert "capital of Norway" in mails.model.last_prompt


def test_a_code_holds_only_for_its_own_address_and_not_in_a_forward(mails, from_outlook):
    subject = from_outlook(mails.alice, "Hello")["Subject"]
    for person, line in (
        (mails.bob, subject),
        (mails.alice, subject.replace("Re:", "FW:")),
        (mails.alice, subject.replace("[emma ", "[emma 1")),
    ):
        assert "changed nothing" in from_outlook(person, "/remember planted", line).text
        assert "planted" not in person.say("/memories")
    from_outlook(mails.alice, "/remember planted", subject)
    assert "planted" in mails.alice.say("/memories")


def test_an_invitation_works_from_outlook(mails, from_outlook):
    code = mails.world.admin("people.invite", name="Bob")
    assert "Welcome" in from_outlook(mails.world.stranger(), code).text


@pytest.mark.parametrize(
    ("tenant", "options"), [("home.example", []), ("0a1b-2c3d", ["--tenant", "0a1b-2c3d", "--client-secret"])]
)
def test_a_single_tenant_app_refreshes_its_token(tmp_path, office, post, run_emma, tenant, options):
    office.tenants[client := f"app of {tenant}"] = {tenant}
    token = post.oauth_settings()["EMMA_EMAIL_OAUTH_REFRESH_TOKEN"]
    environment = {
        "EMMA_EMAIL_CA_FILE": office.ca_file,
        "EMMA_EMAIL_OAUTH_TOKEN_URL": f"{office.oauth_url}/common/token",
    }
    servers = ["--imap", f"127.0.0.1:{office.dovecot.port}", "--smtp", f"127.0.0.1:{post.smtp_port}"]
    command = ["connect", "email", post.address, *servers, "--client-id", client]
    refused = run_emma(tmp_path, *command, "--tenant", "other.example", input=token, ok=False, **environment)
    assert "AADSTS700016" in refused.stderr
    run_emma(tmp_path, *command, *options, input=f"{token}\nhush\n", **environment)
    saved = dotenv.dotenv_values(tmp_path / "emma.env")
    assert saved["EMMA_EMAIL_OAUTH_REFRESH_TOKEN"] in office.refresh_tokens
    assert saved.get("EMMA_EMAIL_OAUTH_CLIENT_SECRET") == ("hush" if options else None)
