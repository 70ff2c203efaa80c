"""Lists every channel, with the facts that all layers need. Nothing else spells out the list.

It imports next to nothing, so the CLI can read it. A chat channel's code is in the folder of its name under
`emma/channels/`, which `emma.channels.loading` opens only where the channel is set up.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from emma.base.errors import Invalid
from emma.base.levels import Level

BROWSER = "browser"
# Telegram puts these in `from` for anonymous admins, channel posts and its own services: everyone shares them.
TELEGRAM_STAND_INS = frozenset({"1087968824", "136817688", "777000", "1271266957", "489000", "5434988373"})


class ChannelEntry(NamedTuple):
    name: str
    title: str  # As a page or a sentence words it
    # chat: Emma receives and sends its messages. account: another program vouches for an account. key: a personal key.
    # browser: Emma makes the account herself, for someone who joins there, and nothing else can vouch for it.
    kind: Literal["chat", "account", "key", "browser"]
    clearance: Level = Level.OPEN  # Until the operator changes it
    parse_subject: Callable[[str], str] = str  # Returns an account id's one spelling, or raises `Invalid`


def _telegram_user(subject: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]*", subject) or subject in TELEGRAM_STAND_INS:
        raise Invalid("A Telegram account is one person's numeric user id, not a username, chat or stand-in.")
    return subject


def _line_user(subject: str) -> str:
    if re.fullmatch(r"[CR][0-9a-f]{32}", subject):
        raise Invalid("A LINE account is a userId, not a group or a room.")
    return subject


def _email_address(address: str) -> str:
    """Lower-cases ASCII alone (the Kelvin sign would become k). Dots and +tags stay: an alias is bound on its own."""
    import idna

    try:
        local, domain = address.split("@")
        if local and not set(local) & set('<>()[]";:\\'):
            return f"{local.encode().lower().decode()}@{idna.encode(domain.encode().lower().decode()).decode()}"
    except ValueError:
        pass
    raise Invalid("An email account is one plain address, such as mei@example.com.")


REGISTRY = (
    ChannelEntry("api", "Personal key", "key", Level.SENSITIVE),
    ChannelEntry("openwebui", "Open WebUI", "account", Level.SENSITIVE),
    ChannelEntry("voice", "Voice", "account", Level.SENSITIVE),
    ChannelEntry("telegram", "Telegram", "chat", parse_subject=_telegram_user),
    ChannelEntry("line", "LINE", "chat", parse_subject=_line_user),
    ChannelEntry("email", "Email", "chat", parse_subject=_email_address),
    ChannelEntry("mcp", "MCP", "key"),
    ChannelEntry(BROWSER, "Browser", "browser", Level.SENSITIVE),
)

BY_NAME = {entry.name: entry for entry in REGISTRY}
TITLES = {entry.name: entry.title for entry in REGISTRY}
CHAT_CHANNELS = tuple(entry.name for entry in REGISTRY if entry.kind == "chat")
ACCOUNT_CHANNELS = (*CHAT_CHANNELS, *(entry.name for entry in REGISTRY if entry.kind == "account"))
