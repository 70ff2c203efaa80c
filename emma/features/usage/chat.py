"""`/usage`: what a person has used, and their budget."""

from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context
from emma.features.usage.meter import Meter, time_to_reset
from emma.text.translations import Translator


def usage(meter: Meter) -> Ability:
    async def show(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            raise Refused(Phrase("That is personal, and others can read this chat. Ask me directly."))
        spent, budget = await meter.today(caller.principal_id), meter.budget(caller.principal_id)
        month = await meter.by_day(caller.principal_id, 30)
        turns, tokens = (sum(day[unit] for day in month) for unit in ("turns", "tokens"))
        limited = budget.turns or budget.tokens
        return "\n".join(
            [
                context.say("- Turns today: {used}", used=_share(context.say, spent.turns, budget.turns)),
                context.say("- Tokens today: {used}", used=_share(context.say, spent.tokens, budget.tokens)),
                context.say("- In the last 30 days: {turns:,} turns and {tokens:,} tokens", turns=turns, tokens=tokens),
                "",
                context.say("Your budget starts again in {time}.", time=time_to_reset())
                if limited
                else context.say("You have no daily budget."),
            ]
        )

    return Ability(commands=[Command("usage", "", Phrase("What you have used today, and your budget"), show)])


def _share(say: Translator, used: int, limit: int) -> str:
    return say("{used:,} of {limit:,}", used=used, limit=limit) if limit else f"{used:,}"
