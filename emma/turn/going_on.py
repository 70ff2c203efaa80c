"""Lets the model go on from a call that the person has just approved."""

import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace

import msgspec

from emma.base.errors import EmmaError, Refused
from emma.features.ability import Context
from emma.features.tools.calls import APPROVED
from emma.features.turns import Started, Turn, TurnEvents
from emma.models.messages import Message

log = logging.getLogger(__name__)


async def going_on(context: Context, converse: Callable[[Turn], TurnEvents]) -> TurnEvents:
    """Yields the model's turn, or nothing if it cannot begin. The call has been made, so its receipt must get out."""
    *before, said = context.turn.said
    words = context.say("Yes.") if said.text.lstrip().startswith(("/", "／")) else said.text
    approval = Message("user", words, attachments=tuple(context.provenance.documents))
    held, has_begun = list[Started](), False
    try:
        async with aclosing(converse(replace(context.turn, said=[*before, approval]))) as events:
            async for event in events:
                if isinstance(event, Started):
                    held = [event]
                    continue
                has_begun = True
                while held:
                    yield held.pop()
                yield event
    except EmmaError as error:
        if has_begun or isinstance(error, Refused):
            raise
        log.warning("The model did not go on from an approved call: %s", error.code)


def with_approvals_in_words(history: Sequence[Message]) -> list[Message]:
    """Turns a `/confirm` that ran a call into a yes. As a command, it would be left out with the call's answer."""
    worded = list(history)
    for at, message in enumerate(history[:-1]):
        if message.text.startswith("/confirm") and f"\n{APPROVED} " in f"\n{history[at + 1].text}":
            worded[at] = msgspec.structs.replace(message, text="Yes.")
    return worded
