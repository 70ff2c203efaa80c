"""Stores a request that Emma's own code answered, so that the model can follow what is said next."""

from contextlib import aclosing
from dataclasses import replace

import msgspec

from emma.features.ability import Context
from emma.features.requests.acts import Act
from emma.features.turns import Done, Started, Text, TurnEvents
from emma.homes.homes import Homes
from emma.homes.sources import Sources
from emma.turn.transcript import Transcript


async def kept(homes: Homes, context: Context, act: Act, events: TurnEvents) -> TurnEvents:
    """Yields the act's events, with its exchange stored before the last. A redone turn does not act again."""
    caller, (message,) = context.caller, context.turn.said
    if act.unsaid:
        message = msgspec.structs.replace(message, text=message.text.replace(act.unsaid, "…"))
    # The act has sources of its own: what a person asks to keep owes nothing to the conversation around it.
    sources = Sources(question=message.text)
    store = await homes.transcripts_of(caller, sources)
    transcript = Transcript(store, caller, replace(context.turn, said=[message]), None, homes.locale)
    async with aclosing(events):
        await transcript.read()
        if transcript.earlier_reply is not None:
            yield Started(transcript.session_id)
            yield Text(transcript.earlier_reply)
            yield Done(transcript.earlier_reply, sources, is_receipt=True)
            return
        if not isinstance(first := await anext(events), Started):  # A model that goes on stores the exchange itself.
            yield Started(transcript.session_id)
        yield first
        async for event in events:
            if isinstance(event, Done) and event.is_receipt:
                sources.add_all(context.sources)
                is_whole = act.kept_receipt is None or context.turn.history is not None
                receipt = event if is_whole else Done(act.kept_receipt or "", is_receipt=True)
                if act.unsaid and message.text.count("…") == 1:
                    transcript.point_at(_place_of(act.unsaid, receipt.text))
                saved = await transcript.save(receipt)
                event = replace(event, stored=saved.stored)
            yield event


def _place_of(words: str, receipt: str) -> tuple[int, int] | None:
    """Returns where a receipt repeats some words. It does not if they hold a password, or have been forgotten."""
    for shown in (words, " ".join(words.split())):
        if (start := receipt.find(shown)) >= 0:
            return start, start + len(shown)
    return None
