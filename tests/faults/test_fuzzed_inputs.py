"""Inputs that scripts/faults/fuzz.py found."""

import pytest

from emma.channels.email.reading import read_mail
from emma.channels.email.sender import Head, Sender
from emma.identity.accounts import Account


@pytest.mark.parametrize("parameters", [b"filename*=utf\0-8''a.txt", b"filename*=a; filename*0=b"])
def test_a_mail_with_a_broken_parameter_is_answered(parameters):
    raw = b"Content-Disposition: attachment; %b\n\nHello" % parameters
    sender = Sender(Account.parse("email", "mei@example.com"), "id")
    assert "headers is malformed" in str(read_mail(raw, Head(raw), sender).answer)
