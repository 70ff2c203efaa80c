"""Works out the clearance of a channel, an account or a key, and lets people choose their own accounts'."""

from typing import NamedTuple

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Invalid, NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.identity.accounts import Account
from emma.identity.authority import Caller
from emma.identity.channel_registry import REGISTRY, TITLES
from emma.identity.tables import Binding, ChannelClearance, Key
from emma.text.sentences import LEVEL_NAMES

DEFAULT_CLEARANCES = {entry.name: entry.clearance for entry in REGISTRY}


class OwnAccount(NamedTuple):
    channel: str
    subject: str
    clearance: Level
    is_here: bool  # The caller is using it.

    @property
    def title(self) -> str:
        return TITLES[self.channel]


def channel_clearance(tx: Transaction, channel: str) -> Level:
    chosen = tx.get(ChannelClearance, channel=channel)
    return Level(chosen.clearance) if chosen else DEFAULT_CLEARANCES[channel]


def key_clearance(tx: Transaction, key: Key, channel: str = "api") -> Level:
    clearance = channel_clearance(tx, "api") if key.clearance is None else Level(key.clearance)
    return min(clearance, channel_clearance(tx, "mcp")) if channel == "mcp" else clearance


def account_clearance(tx: Transaction, binding: Binding, gateway: Key | None = None) -> Level:
    """Returns an account's clearance on its own channel, or through a gateway that vouches for it."""
    fixed = _set_by_operator(tx, binding, gateway)
    if binding.chosen is not None:
        return Level(binding.chosen if fixed is None else min(binding.chosen, fixed))
    clearance = DEFAULT_CLEARANCES[binding.channel] if fixed is None else fixed
    return clearance if binding.ceiling is None else min(clearance, Level(binding.ceiling))


def highest_clearance(tx: Transaction, caller: Caller) -> Level:
    """Returns the clearance of the person's most trusted account or key."""
    return max(caller.clearance, _highest_of_own(tx, caller.principal_id))


def accounts_of(tx: Transaction, caller: Caller) -> list[OwnAccount]:
    accounts = []
    for binding in tx.find(Binding, principal_id=caller.principal_id):
        is_here = caller.claim.account == Account(binding.channel, binding.subject)
        clearance = caller.clearance if is_here else account_clearance(tx, binding)
        accounts.append(OwnAccount(binding.channel, binding.subject, clearance, is_here))
    return accounts


def choose_clearance(tx: Transaction, caller: Caller, channel: str, subject: str, level: Level) -> OwnAccount:
    """Sets the clearance of one of the caller's own accounts. No surface can grant, or take away, more than it has."""
    where = {"principal_id": caller.principal_id, "channel": channel, "subject": subject}
    if not (binding := tx.get(Binding, **where)):
        raise NotFound(Phrase("You have no such account."))
    title, was = TITLES[channel], account_clearance(tx, binding)
    if (needed := max(level, was)) > caller.clearance:
        raise Invalid(
            Phrase("Change that from somewhere that is cleared for what is {needed}.", needed=LEVEL_NAMES[needed]),
            code="clearance_too_low",
        )
    if (cap := _set_by_operator(tx, binding)) is not None and level > cap:
        raise Invalid(
            Phrase("Whoever runs Emma has capped {title} at {cap}.", title=title, cap=LEVEL_NAMES[cap]), code="capped"
        )
    tx.update(Binding, where, chosen=level, ceiling=None)
    if _highest_of_own(tx, caller.principal_id) < was:
        raise Invalid(
            Phrase(
                "Nothing else of yours is cleared for what is {was}, so you could never undo that.",
                was=LEVEL_NAMES[was],
            ),
            code="out_of_reach",
        )
    audit.record(tx, caller.principal_id, "clearance.choose", channel=channel, clearance=str(level))
    return OwnAccount(channel, subject, level, caller.claim.account == Account(channel, subject))


def _set_by_operator(tx: Transaction, binding: Binding, gateway: Key | None = None) -> Level | None:
    """Returns what the operator has set for an account's channel or gateway. It caps the person's own choice."""
    if gateway and gateway.clearance is not None:
        return Level(gateway.clearance)
    if gateway and binding.channel == "openwebui":
        return Level.OPEN  # The channel's own clearance is earned by its signed token.
    chosen = tx.get(ChannelClearance, channel=binding.channel)
    return Level(chosen.clearance) if chosen else None


def _highest_of_own(tx: Transaction, principal_id: str) -> Level:
    accounts = (account_clearance(tx, binding) for binding in tx.find(Binding, principal_id=principal_id))
    keys = (key_clearance(tx, key) for key in tx.find(Key, principal_id=principal_id))
    return max([Level.OPEN, *accounts, *keys])
