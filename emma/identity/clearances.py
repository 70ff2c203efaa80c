"""Works out the clearance of a channel, an account or a key."""

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.identity.authority import Caller
from emma.identity.channel_registry import REGISTRY
from emma.identity.tables import Binding, ChannelClearance, Key

DEFAULT_CLEARANCES = {entry.name: entry.clearance for entry in REGISTRY}


def channel_clearance(tx: Transaction, channel: str) -> Level:
    chosen = tx.get(ChannelClearance, channel=channel)
    return Level(chosen.clearance) if chosen else DEFAULT_CLEARANCES[channel]


def key_clearance(tx: Transaction, key: Key, channel: str = "api") -> Level:
    clearance = channel_clearance(tx, "api") if key.clearance is None else Level(key.clearance)
    return min(clearance, channel_clearance(tx, "mcp")) if channel == "mcp" else clearance


def account_clearance(tx: Transaction, binding: Binding, gateway: Key | None = None) -> Level:
    """Returns an account's clearance on its own channel, or through a gateway that vouches for it."""
    if gateway and gateway.clearance is not None:
        clearance = Level(gateway.clearance)
    elif gateway and binding.channel == "openwebui":
        clearance = Level.OPEN  # The channel's own clearance is earned by its signed token.
    else:
        clearance = channel_clearance(tx, binding.channel)
    return clearance if binding.ceiling is None else min(clearance, Level(binding.ceiling))


def highest_clearance(tx: Transaction, caller: Caller) -> Level:
    """Returns the clearance of the person's most trusted account or key."""
    accounts = (account_clearance(tx, binding) for binding in tx.find(Binding, principal_id=caller.principal_id))
    keys = (key_clearance(tx, key) for key in tx.find(Key, principal_id=caller.principal_id))
    return max([caller.clearance, *accounts, *keys])
