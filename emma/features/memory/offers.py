"""What Emma puts to a person unasked. An offer is a proposal that waits for a good moment, and that lapses."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from emma.base.ids import digest
from emma.features.ability import PROPOSAL_LIFETIME, Context, how_to_answer
from emma.features.turns import Proposed
from emma.homes.home import Home
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction

PAUSE = 900  # After an offer that got no answer
MOST_UNANSWERED = 3  # No more are shown until one is answered or lapses.
TOLD = "emma"  # In `taken_by`: it is done already, and only has to be told.

OFFERS = """
    SELECT id, label, taken_by, shown_at FROM proposals
    WHERE is_offer AND arguments != '' AND created_at > :oldest ORDER BY rowid
"""


class News:
    """Knows which surfaces have found no offer waiting, so that an ordinary turn does not look again."""

    def __init__(self) -> None:
        self._found_none: dict[str, set[str]] = {}

    def may_wait_for(self, home: Home) -> bool:
        return home.state.scope.surface not in self._found_none.get(home.caller.principal_id, ())

    def looked(self, home: Home) -> None:
        self._found_none.setdefault(home.caller.principal_id, set()).add(home.state.scope.surface)

    def arrived(self, principal_id: str) -> None:
        self._found_none.pop(principal_id, None)


def make_offer(tx: HomeTransaction, action: str, arguments: Mapping[str, Any], summary: str, **more: Any) -> str:
    """Stores an offer, and returns its id. One that was made within the week, whatever came of it, is not repeated."""
    now, encoded = time.time(), msgspec.json.encode(arguments).decode()
    offer_id = digest(action, encoded, str(max(tx.sources.label, tx.scope.default_label)))[:8]
    tx.delete_where(Proposal, "created_at < :oldest", oldest=now - PROPOSAL_LIFETIME)
    row = {"action": action, "arguments": encoded, "summary": summary, "created_at": now}
    tx.insert_new(Proposal, **row, id=offer_id, is_offer=True, **more)
    return offer_id


def unshown(tx: HomeTransaction) -> list[Any]:
    """Returns the ids and labels of the offers that wait for their moment, and whether each is done already."""
    return [(id, label, taken_by == TOLD) for id, label, taken_by, shown_at in _offers(tx) if shown_at is None]


def would_nag(tx: HomeTransaction) -> bool:
    unanswered = [shown_at for _, _, _, shown_at in _offers(tx) if shown_at is not None]
    return len(unanswered) >= MOST_UNANSWERED or max(unanswered, default=0) > time.time() - PAUSE


def take_to_show(tx: HomeTransaction, offer_id: str, *, unasked: bool = True) -> Proposal | None:
    """Returns an offer that has not been shown, and records that now it has. In a receipt it counts as no nagging."""
    offer = tx.get(Proposal, id=offer_id)
    if offer is None or offer.shown_at is not None:
        return None
    tx.update(Proposal, {"id": offer_id}, shown_at=time.time(), is_offer=unasked)
    return offer


def show(context: Context, offer: Proposal) -> None:
    context.proposals.append(Proposed(offer.id, offer.summary, is_aside=True))
    context.receipts.append(f"{offer.summary}\n{how_to_answer(offer.id, context.say)}")


def _offers(tx: HomeTransaction) -> list[Any]:
    return tx.rows(OFFERS, oldest=time.time() - PROPOSAL_LIFETIME)
