"""An account on a channel, in the one spelling under which it is bound."""

import re
from dataclasses import dataclass
from typing import Self

import idna

from emma.base.errors import Invalid

CHANNELS = ("telegram", "line", "email", "openwebui", "voice")
DEFAULT_ISSUER = "default"

# Telegram puts these in `from` for anonymous admins, channel posts and its own services: everyone shares them.
TELEGRAM_STAND_INS = frozenset({"1087968824", "136817688", "777000", "1271266957", "489000", "5434988373"})


@dataclass(frozen=True, slots=True)
class Account:
    channel: str
    subject: str
    issuer: str = DEFAULT_ISSUER  # Whose ids these are: a LINE provider, an Open WebUI connection

    @classmethod
    def parse(cls, channel: str, subject: str, issuer: str = DEFAULT_ISSUER) -> Self:
        """Raises `Invalid` for anything that cannot be one person's account."""
        channel, subject = parse_channel(channel), subject.strip()
        if not re.fullmatch(r"\S{1,256}", subject) or not subject.isprintable() or "," in subject:
            raise Invalid("An account's id is 1 to 256 characters with no spaces or commas.")
        if channel == "telegram" and (not re.fullmatch(r"[1-9][0-9]*", subject) or subject in TELEGRAM_STAND_INS):
            raise Invalid("A Telegram account is one person's numeric user id, not a username, chat or stand-in.")
        if channel == "line" and re.fullmatch(r"[CR][0-9a-f]{32}", subject):
            raise Invalid("A LINE account is a userId, not a group or a room.")
        return cls(channel, _address(subject) if channel == "email" else subject, issuer)

    def columns(self) -> dict[str, str]:
        return {"channel": self.channel, "issuer": self.issuer, "subject": self.subject}


def parse_channel(name: str) -> str:
    if (channel := name.strip().lower()) not in CHANNELS:
        raise Invalid(f"A channel is one of {', '.join(CHANNELS)}.")
    return channel


def _address(address: str) -> str:
    """Only ASCII is lower-cased (the Kelvin sign would become k). Dots and +tags stay: an alias is bound on its own."""
    try:
        local, domain = address.split("@")
        if local and not set(local) & set('<>()[]";:\\'):
            return f"{local.encode().lower().decode()}@{idna.encode(domain.encode().lower().decode()).decode()}"
    except ValueError:
        pass
    raise Invalid("An email account is one plain address, such as mei@example.com.")
