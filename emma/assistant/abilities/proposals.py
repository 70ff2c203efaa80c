"""The person's word on what was proposed. A proposal lives in its owner's home, so nobody else can answer it."""

import time
from collections.abc import Mapping

import msgspec

from emma.assistant.ability import PROPOSAL_LIFETIME, Ability, Action, Command, Context
from emma.db import Row
from emma.errors import EmmaError, NotFound
from emma.homes.clearance import HomeTransaction
from emma.homes.tables.proposals import Proposal
from emma.levels import Level


def pending(tx: HomeTransaction) -> list[Row]:
    return [row for row in tx.find(Proposal) if row["created_at"] > time.time() - PROPOSAL_LIFETIME]


def proposals(actions: Mapping[str, Action]) -> Ability:
    async def confirm(context: Context, proposal_id: str) -> str:
        if not proposal_id:
            return await _list(context)
        # Taken before it is carried out, so that two presses of a button act once.
        proposal = await _take(context, proposal_id)
        if proposal["action"] not in actions:
            raise NotFound("That can no longer be done here.")
        context.has_read(Level(proposal["label"]))
        try:
            return await actions[proposal["action"]](context, msgspec.json.decode(proposal["arguments"]))
        except EmmaError:
            await context.home.state.write(lambda tx: tx.put(Proposal, **proposal))
            raise

    return Ability(
        commands=[
            Command("confirm", "[ID]", "Go ahead with something that I proposed, or list what waits", confirm),
            Command("reject", "ID", "Drop something that I proposed", _reject),
        ]
    )


async def _reject(context: Context, proposal_id: str) -> str:
    if not proposal_id:
        return await _list(context)
    await _take(context, proposal_id)
    return "Dropped."


async def _list(context: Context) -> str:
    waiting = await context.home.state.read(pending)
    for proposal in waiting:
        context.has_read(Level(proposal["label"]))
    return "\n".join(f"- /confirm {row['id']}: {row['summary']}" for row in waiting) or "Nothing is waiting for you."


async def _take(context: Context, proposal_id: str) -> Row:
    def take(tx: HomeTransaction) -> Row:
        for proposal in pending(tx):
            if proposal["id"] == proposal_id.lower():
                tx.delete(Proposal, id=proposal["id"])
                return proposal
        raise NotFound("Nothing of yours is waiting under that id.")

    return await context.home.state.write(take, scrub=True)
