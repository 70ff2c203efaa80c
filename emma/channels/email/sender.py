"""Whose a mail is. The From line counts only if its domain signed this very mail, written to Emma, lately.

Microsoft never signs whom a mail is written to: `subject_codes.py` makes up for that.
"""

import re
from contextlib import suppress
from email import policy
from email.parser import HeaderParser
from email.utils import getaddresses, mktime_tz, parsedate_tz
from typing import NamedTuple

from emma.base.errors import Invalid, Refused
from emma.channels.email.settings import NAME, EmailSettings
from emma.channels.email.signatures import Signature, Verifier, signatures_in
from emma.channels.email.verdicts import covers, vouches_for
from emma.identity.accounts import Account

MAX_HEADER_BYTES = 200_000
MAX_HEADER_LINES = 3000
MAX_LINES = 1_000_000  # Twice what the largest mail takes in base64
MAX_FROM_LENGTH = 1000
MAX_RECIPIENTS = 2000
MAX_RECIPIENTS_LENGTH = 50_000
LONG_BLANK = re.compile(r"(?<!\s)\s{1000}")  # The signature's check is quadratic in its length.
MAX_AGE = 3 * 24 * 3600
MAX_CLOCK_LEAD = 24 * 3600
SINGLE = ("from", "to", "cc", "subject", "date", "message-id", "content-type", "content-transfer-encoding")


class Head:
    """A mail's headers as they were written, unfolded."""

    def __init__(self, raw: bytes) -> None:
        end = re.search(rb"\n\r?\n|\Z", raw[: MAX_HEADER_BYTES + 4])
        assert end
        text = raw[: end.start() + 1].decode(errors="replace")
        if text.count("\n") > MAX_HEADER_LINES or LONG_BLANK.search(text):
            raise _refusal("malformed_mail")
        parsed = HeaderParser().parsestr(text)
        # At a lone CR this parser would see a new header where the signature's check sees none.
        if end.start() > MAX_HEADER_BYTES or parsed.defects or re.search(r"\r(?!\n)", text):
            raise _refusal("malformed_mail")
        self._values: dict[str, list[str]] = {}
        for name, value in parsed.raw_items():
            self._values.setdefault(name.lower(), []).append(re.sub(r"\r?\n", "", value).strip())
        self.names = set(self._values)

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def __getitem__(self, name: str) -> str:
        return next(iter(self.all(name)), "")


class Sender(NamedTuple):
    account: Account
    mail_id: str  # Made of what is signed, so that a copy cannot pass for a new mail
    is_addressed: bool = True  # Whether the signature also proves that the mail was written to Emma


def authenticate(raw: bytes, arrived_at: float, settings: EmailSettings) -> tuple[Head, Sender]:
    """Proves who sent a mail, in the worker. Raises `Refused`, with a code that names the cause, or `NoAnswer`."""
    if raw.count(b"\n") + raw.count(b"\r") - raw.count(b"\r\n") > MAX_LINES:
        raise _refusal("mail_too_large")
    head = Head(raw)
    return head, _verified_sender(raw, head, arrived_at, settings, Verifier(settings))


def _verified_sender(raw: bytes, head: Head, arrived_at: float, settings: EmailSettings, verifier: Verifier) -> Sender:
    if any(len(head.all(name)) > 1 for name in SINGLE):
        raise _refusal("repeated_header")
    account = _author(head["from"])
    if account.subject == settings.address or _is_automatic(head):
        raise _refusal("automatic_mail")
    if not _is_recent(head["date"], arrived_at):
        raise _refusal("stale_mail")
    naming_emma = {name for name in ("to", "cc") if settings.address in _addresses(head[name])}
    if not naming_emma:
        raise _refusal("not_addressed_to_emma")
    try:
        signatures = signatures_in(head.all("dkim-signature"))
    except ValueError:
        raise _refusal("malformed_mail") from None

    def names_emma(signature: Signature) -> bool:
        return signature.is_sound(head.names) and bool(naming_emma & signature.headers)

    def suffices(signature: Signature) -> bool:
        return names_emma(signature) or signature.proves_author_alone(head.names)

    domain, proof = account.subject.partition("@")[2], []
    if settings.trust_provider and settings.provider:
        # A verdict does not say which of a domain's signatures passed, so each has to suffice.
        aligned = [signature for signature in signatures if covers(signature.domain, domain)]
        if all(map(suffices, aligned)) and vouches_for(settings.provider, head.all("authentication-results"), domain):
            proof = aligned
    for signature in sorted(signatures, key=names_emma, reverse=True):
        if not proof and signature.domain == domain and suffices(signature) and verifier.holds(raw, signature):
            proof = [signature]
    if not proof:
        raise _refusal("unverified_sender")
    is_addressed = all(map(names_emma, proof))
    if head["message-id"] and all("message-id" in signature.headers for signature in proof):
        return Sender(account, _squeezed(head["message-id"]), is_addressed)
    return Sender(account, _squeezed(head["date"] + head["subject"] + proof[-1].body_hash), is_addressed)


def _author(line: str) -> Account:
    # On a malformed address the parser raises errors of every kind.
    with suppress(Exception):
        header = policy.default.header_factory("from", line[:MAX_FROM_LENGTH])
        (group,), (address,) = header.groups, header.addresses
        # The parser decodes encoded words even in an address, where the sender's server would not have.
        as_written = re.search(rf"(^|<){re.escape(address.addr_spec)}>?\s*(\([^()]*\))?$", line[:MAX_FROM_LENGTH])
        if len(line) <= MAX_FROM_LENGTH and as_written and group.display_name is None and not header.defects:
            return Account.parse(NAME, address.addr_spec)
    raise _refusal("ambiguous_sender")


def _addresses(line: str) -> set[str]:
    if len(line) > MAX_RECIPIENTS_LENGTH or max(line.count(","), line.count("@")) > MAX_RECIPIENTS:
        raise _refusal("malformed_mail")
    found = set()
    with suppress(RecursionError):
        for _, address in getaddresses([line]):
            with suppress(Invalid):
                found.add(Account.parse(NAME, address).subject)
    return found


def _is_automatic(head: Head) -> bool:
    """Whether a program sent the mail, by RFC 3834 and the marks of the responders that predate it."""
    return (
        any(re.split(r"[\s;(]", value.lower())[0] != "no" for value in head.all("auto-submitted"))
        or any(not value.strip("<> ") for value in head.all("return-path"))
        or any(value.lower() in ("bulk", "list", "junk", "auto_reply") for value in head.all("precedence"))
        or head["content-type"].lower().startswith("multipart/report")
        or any(name.startswith(("list-", "x-autoreply", "x-autorespond")) for name in head.names)
    )


def _is_recent(date: str, arrived_at: float) -> bool:
    """Whether a mail was fresh when it arrived, so that one which waited for Emma does not go stale."""
    with suppress(ValueError, OverflowError, IndexError):
        if written := parsedate_tz(date):
            return -MAX_CLOCK_LEAD <= arrived_at - mktime_tz(written) <= MAX_AGE
    return False


def _squeezed(text: str) -> str:
    """Removes all white space, since a signature survives changes to it."""
    return "".join(text.split())


def _refusal(code: str) -> Refused:
    return Refused("This mail was passed over.", code=code)
