from tests.web.visitors import Visitor

TYPED = ("address", "password", "user", "imap_host", "imap_port", "smtp_host", "smtp_port")


def test_a_mailbox_is_tested_and_answers_with_no_restart(start_mails, post):
    names = {field: f"EMMA_EMAIL_{field.upper()}" for field in TYPED}
    mails = start_mails(**dict.fromkeys(names.values(), ""))
    operator, typed = (
        Visitor.operator(mails.world),
        {field: post.settings.get(name, "") for field, name in names.items()},
    )
    assert "IMAP" in operator.fails("channels/connect", channel="email", **typed | {"password": "wrong"})
    assert mails.health()["status"] == "off"

    assert "Emma can read INBOX" in operator.do("channels/connect", channel="email", **typed)
    mails.ask(mails.alice, "Is the quince ripe?")
    assert "quince" in mails.model.last_prompt
