"""The person's word on what was proposed. A proposal lives in its owner's home, so nobody else can answer it."""

import time
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from emma.base.errors import EmmaError, NotFound
from emma.base.ids import new_id
from emma.base.phrases import Phrase
from emma.features.ability import PROPOSAL_LIFETIME, Ability, Command, Context
from emma.features.topics import id_numbered, shortest_names
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction

NOT_WAITING = Phrase("Nothing of yours is waiting under that id.")
INTERRUPTED = Phrase("I was interrupted while doing that, so it may or may not have happened. I won't repeat it.")


def pending(tx: HomeTransaction) -> list[Proposal]:
    return [row for row in tx.find(Proposal) if not row.taken_by and _is_fresh(row)]


def proposals(abilities: Sequence[Ability]) -> Ability:
    owners = {name: ability for ability in abilities for name in ability.actions}
    declines = {name: action for ability in abilities for name, action in ability.declines.items()}

    async def confirm(context: Context, proposal_id: str) -> str:
        if not proposal_id:
            return await _list(context)
        proposal_id = await _id_for(context, proposal_id)
        store, taker, where = context.home.state, context.turn.key or new_id(), {"id": proposal_id.lower()}

        def take(tx: HomeTransaction) -> Proposal:
            """Claims the proposal, so that two presses of a button act once. Only a redone turn gets it again."""
            proposal = _require(tx, proposal_id, taker)
            tx.update(Proposal, where, taken_by=taker)
            return proposal

        proposal = await store.write(take)
        owner = owners.get(proposal.action)
        if not proposal.arguments:
            return context.say("Done.") if proposal.action else context.say(INTERRUPTED)
        done = ""  # The action stays on record only if it succeeded, so that a redone turn claims no more than that.
        if owner is None:
            receipt = context.say("That can no longer be done here.")
        elif proposal.taken_by and owner.acts_outside:
            receipt = context.say(INTERRUPTED)
        else:
            try:
                receipt = await owner.actions[proposal.action](context, msgspec.json.decode(proposal.arguments))
            except EmmaError:
                await store.write(lambda tx: tx.update(Proposal, where, taken_by=None))
                raise
            done = "" if (approved := context.turn.approved) and approved.answer.failed else proposal.action
        if approved := context.turn.approved:
            context.turn = replace(context.turn, approved=approved._replace(proposal_id=proposal.id))
        await store.write(lambda tx: tx.update(Proposal, where, action=done, arguments="", summary=""), scrub=True)
        return receipt

    async def reject(context: Context, proposal_id: str) -> str:
        if not proposal_id:
            return await _list(context)
        proposal_id = await _id_for(context, proposal_id)

        def drop(tx: HomeTransaction) -> Proposal:
            proposal = _require(tx, proposal_id)
            if proposal.is_offer:  # Its id stays until it lapses, so that it is not made again.
                tx.update(Proposal, {"id": proposal.id}, arguments="", summary="", taken_by=new_id())
            else:
                tx.delete(Proposal, id=proposal.id)
            return proposal

        proposal = await context.home.state.write(drop, scrub=True)
        if decline := declines.get(proposal.action):
            return await decline(context, msgspec.json.decode(proposal.arguments))
        return context.say("Dropped.")

    return Ability(
        commands=[
            Command(
                "confirm",
                Phrase("[ID]"),
                Phrase("Go ahead with something that I proposed, or list what waits"),
                confirm,
            ),
            Command("reject", Phrase("ID"), Phrase("Drop something that I proposed"), reject),
        ]
    )


async def _list(context: Context) -> str:
    waiting = await context.home.state.read(pending)
    numbers = shortest_names(row.id for row in waiting)
    lines = (f"- /confirm {numbers[row.id]}: {row.summary}" for row in waiting)
    return "\n".join(lines) or context.say("Nothing is waiting for you.")


async def _id_for(context: Context, word: str) -> str:
    open_ones = "SELECT id FROM proposals WHERE taken_by IS NULL OR taken_by = :turn"
    rows = await context.home.state.read(lambda tx: tx.rows(open_ones, turn=context.turn.key))
    return id_numbered(word, (row[0] for row in rows), "/confirm")


def _require(tx: HomeTransaction, proposal_id: str, taker: str | None = None) -> Proposal:
    proposal = tx.get(Proposal, id=proposal_id.lower())
    if proposal and proposal.taken_by in (None, taker) and _is_fresh(proposal):
        return proposal
    raise NotFound(NOT_WAITING)


def _is_fresh(proposal: Proposal) -> bool:
    return proposal.created_at > time.time() - PROPOSAL_LIFETIME
