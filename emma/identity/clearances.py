"""Works out the clearance of a person's accounts and keys."""

from emma.base.db import Row, Transaction
from emma.base.levels import Level
from emma.identity.authority import Caller
from emma.identity.resolver import channel_clearance
from emma.identity.tables import Binding, Key


def clearance_of(tx: Transaction, binding_or_key: Row) -> Level:
    row = dict(binding_or_key)
    usual = channel_clearance(tx, row.get("channel", "api"))
    if row.get("ceiling") is not None:
        return min(usual, Level(row["ceiling"]))
    return usual if row.get("clearance") is None else Level(row["clearance"])


def highest_clearance(tx: Transaction, caller: Caller) -> Level:
    """Returns the clearance of the person's most trusted account or key."""
    ways_in = (*tx.find(Binding, principal_id=caller.principal_id), *tx.find(Key, principal_id=caller.principal_id))
    return max([caller.clearance, *(clearance_of(tx, way) for way in ways_in)])
