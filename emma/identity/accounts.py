"""An account on a channel, in the one spelling under which it is bound."""

import re
from dataclasses import dataclass
from typing import Self

from emma.base.errors import Invalid
from emma.identity.channel_registry import ACCOUNT_CHANNELS, BY_NAME

CHANNELS = ACCOUNT_CHANNELS
STORED_ISSUER = "default"  # Stored keys and digests have a place for an issuer, which never holds anything else.


@dataclass(frozen=True, slots=True)
class Account:
    channel: str
    subject: str

    @classmethod
    def parse(cls, channel: str, subject: str) -> Self:
        """Returns an account in its one spelling. Raises `Invalid` for anything that cannot be one person's."""
        channel, subject = parse_channel(channel), subject.strip()
        if not re.fullmatch(r"\S{1,256}", subject) or not subject.isprintable() or "," in subject:
            raise Invalid("An account's id is 1 to 256 characters with no spaces or commas.")
        return cls(channel, BY_NAME[channel].parse_subject(subject))

    def columns(self) -> dict[str, str]:
        """Returns the key of the account's binding."""
        return {"channel": self.channel, "issuer": STORED_ISSUER, "subject": self.subject}


def parse_channel(name: str) -> str:
    if (channel := name.strip().lower()) not in CHANNELS:
        raise Invalid(f"A channel is one of {', '.join(CHANNELS)}.")
    return channel
