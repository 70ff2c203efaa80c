"""`/usage`: what a person has used, and their budget."""

from emma.base.errors import Refused
from emma.features.ability import Ability, Command, Context
from emma.features.usage.meter import Meter, time_to_reset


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


def _share(used: int, limit: int) -> str:
    return f"{used:,} of {limit:,}" if limit else f"{used:,}"
