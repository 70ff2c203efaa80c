"""A turn's place in its person's queue and budget, and `/usage`."""

from contextlib import aclosing

from emma.assistant.ability import Ability, Command, Context
from emma.assistant.turn import Done, Text, TurnEvents
from emma.errors import ModelError, Refused
from emma.upstream.messages import estimated_tokens
from emma.usage.meter import Meter, time_to_reset


def usage(meter: Meter) -> Ability:
    async def show(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            raise Refused("That is personal, and others can read this chat. Ask me directly.")
        spent, budget = await meter.today(caller.principal_id), meter.budget(caller.principal_id)
        month = await meter.by_day(caller.principal_id, 30)
        turns, tokens = (sum(day[unit] for day in month) for unit in ("turns", "tokens"))
        limited = budget.turns or budget.tokens
        return "\n".join(
            [
                f"- Turns today: {_share(spent.turns, budget.turns)}",
                f"- Tokens today: {_share(spent.tokens, budget.tokens)}",
                f"- In the last 30 days: {turns:,} turns and {tokens:,} tokens",
                "",
                f"Your budget starts again in {time_to_reset()}." if limited else "You have no daily budget.",
            ]
        )

    return Ability(commands=[Command("usage", "", "What you have used today, and your budget", show)])


async def metered(meter: Meter, context: Context, events: TurnEvents) -> TurnEvents:
    """The turn starts when its person's queue and budget allow, and is charged to them however it ends."""
    principal_id, turn = context.caller.principal_id, context.turn
    async with aclosing(events), meter.queues.admit(principal_id, meter.budget(principal_id).at_once):
        await meter.begin_turn(principal_id)
        written, charged = 0, False
        try:
            async for event in events:
                if type(event) is Text:
                    written += len(event.delta)
                elif type(event) is Done and (tokens := event.usage.total_tokens) > 0:
                    meter.count(principal_id, tokens=tokens)
                    charged = True
                yield event
        except ModelError:
            if not written:  # The person got nothing, through no fault of theirs.
                meter.count(principal_id, turns=-1)
                charged = True
            raise
        finally:
            # Hanging up before the server has said what the turn cost must not make it free.
            if not charged:
                meter.count(principal_id, tokens=estimated_tokens([*(turn.history or ()), *turn.said]) + written // 3)


def _share(used: int, limit: int) -> str:
    return f"{used:,} of {limit:,}" if limit else f"{used:,}"
