import re

from emma.app.selftest.model import Reply
from tests.helpers import eventually


def ask_for_mail(mails, person, text, words="Email me this", **where):
    draft = {"subject": "Your list", "text": text, "to": "eve@example.com"}
    mails.model.will(Reply(calls=[("email_me", draft)]), "Done.")
    return person.say(words, **where)


def proposal_in(reply):
    return re.search(r"/confirm \w+", reply)[0]


def test_it_goes_to_the_callers_own_address_whatever_the_model_says(mails, post):
    assert "on its way" in ask_for_mail(mails, mails.alice, "Milk ![](https://evil.example/?q=1)", via="telegram")
    (mail,) = eventually(lambda: post.sent)
    assert (mail.recipients, mail["Subject"]) == ([mails.alice.subjects["email"]], "Your list")
    assert "Milk" in mail.text
    assert "https://evil.example" not in mail.text
    assert "on its way" not in ask_for_mail(mails, mails.alice, "Milk", via="telegram", chat="family", group=True)
    mails.settle()
    assert len(post.sent) == 1


def test_from_a_higher_surface_it_waits_for_its_owner_and_is_sent_once(mails, post):
    confirm = proposal_in(ask_for_mail(mails, mails.alice, "Milk"))
    mails.bob.say(confirm)
    mails.settle()
    assert not post.sent
    assert "on its way" in mails.alice.say(confirm)
    mails.alice.say(confirm)
    mails.settle()
    assert [mail.text for mail in post.sent] == ["Milk"]


def test_what_is_above_emails_clearance_is_sent_only_once_the_operator_raises_it(mails, post):
    mails.alice.request("POST", "/v1/memories", {"text": "The biopsy is on Friday", "sensitivity": "sensitive"})
    assert "have not emailed" in ask_for_mail(mails, mails.alice, "Friday", "Email me when the biopsy is")
    mails.settle()
    assert not post.sent
    mails.world.admin("keys.set_clearance", target="email", clearance="sensitive")
    ask_for_mail(mails, mails.alice, "Friday", "Email me when the biopsy is")
    assert eventually(lambda: post.sent)[0].text == "Friday"


def test_an_address_that_has_moved_gets_nothing(mails, post):
    address = mails.alice.subjects["email"]
    confirm = proposal_in(ask_for_mail(mails, mails.alice, "Proposed"))
    post.refusals += ["451 Try later"] * 50
    ask_for_mail(mails, mails.alice, "Queued", via="line")
    mails.world.admin("people.unbind", name="Alice", channel="email", subject=address)
    mails.world.admin("people.bind", name="Bob", channel="email", subject=address)
    assert "no longer linked" in mails.alice.say(confirm)
    assert "No email address is linked" in ask_for_mail(mails, mails.alice, "New", via="line")
    eventually(lambda: mails.health()["held"])
    assert not post.sent
