"""DKIM. The library checks the mathematics. What a signature has to cover is decided here."""

import logging
import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from emma.base.errors import EmmaError
from emma.channels.email.settings import EmailSettings

if TYPE_CHECKING:
    from dns.resolver import Resolver

MAX_SIGNATURES = 10
MAX_SIGNATURE_BYTES = 4096
DNS_TIMEOUT = 3
MUST_BE_SIGNED = frozenset({"from", "to", "subject", "date"})
MICROSOFTS_MARK = "x-ms-exchange-senderadcheck"  # Its servers sign this, and never To or Cc.

_unheard = logging.Logger("dkim", logging.CRITICAL)  # The library logs senders' domains.


class NoAnswer(EmmaError):
    """DNS said neither yes nor no, so the mail has to be looked at again."""


class Signature(NamedTuple):
    number: int
    domain: str
    headers: frozenset[str]
    body_hash: str
    is_whole: bool  # Of the whole body, by a hash that still holds
    relaxes_body: bool

    def is_sound(self, present: set[str]) -> bool:
        return self.is_whole and MUST_BE_SIGNED & present <= self.headers

    def proves_author_alone(self, present: set[str]) -> bool:
        return MICROSOFTS_MARK in self.headers and self.is_sound(present - {"to"})


def signatures_in(headers: list[str]) -> list[Signature]:
    """Returns a mail's DKIM signatures. Raises `ValueError` for what no mail server writes."""
    if len(headers) > MAX_SIGNATURES or any(len(header) > MAX_SIGNATURE_BYTES for header in headers):
        raise ValueError("Too many signatures, or too long a one")
    found = []
    for number, header in enumerate(headers):
        pairs = (tag.partition("=") for tag in "".join(header.split()).split(";"))
        tags = {name: value for name, _, value in pairs}
        found.append(
            Signature(
                number,
                domain=tags.get("d", "").encode().lower().decode(),
                headers=frozenset(tags.get("h", "").lower().split(":")),
                body_hash=tags.get("bh", ""),
                is_whole="l" not in tags and tags.get("a") in ("rsa-sha256", "ed25519-sha256"),
                relaxes_body=tags.get("c", "").endswith("/relaxed"),
            )
        )
    return found


class Verifier:
    """Runs in the worker, which alone imports its libraries."""

    def __init__(self, settings: EmailSettings) -> None:
        self._settings = settings

    def holds(self, raw: bytes, signature: Signature) -> bool:
        """Whether the signature verifies against its domain's key. Raises `NoAnswer`."""
        import dkim

        try:
            mail = dkim.DKIM(raw, logger=_unheard)
            if signature.relaxes_body:
                # The library does this too, but only after a step that is quadratic in a run of blanks.
                mail.body = re.sub(rb"[\t ]{2,}", b" ", mail.body)
            return bool(mail.verify(signature.number, dnsfunc=self._key))
        except (NoAnswer, MemoryError):
            raise
        except Exception:  # On a malformed signature or key the library raises errors of every kind.
            return False

    def _key(self, name: bytes, timeout: float) -> bytes | None:
        import dns.exception
        import dns.resolver

        try:
            records = self._resolver.resolve(name.decode(), "TXT", lifetime=DNS_TIMEOUT, search=False)
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            return None
        except (dns.exception.Timeout, dns.resolver.NoNameservers, dns.resolver.NoResolverConfiguration):
            raise NoAnswer("DNS does not answer.") from None
        return next((text for record in records if b"p=" in (text := b"".join(record.strings))), None)

    @cached_property
    def _resolver(self) -> "Resolver":
        from dns.resolver import Resolver

        host = self._settings.dns_host
        resolver = Resolver(configure=host is None)
        if host:
            resolver.port = self._settings.dns_port
            resolver.nameservers = [str(host)]
        resolver.use_edns(0, 0, 1232)  # A 2048-bit key barely fits in a plain answer.
        return resolver
