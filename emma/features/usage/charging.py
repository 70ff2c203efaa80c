"""Holds a turn to its person's queue and budget, and charges it to them however it ends."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from emma.base.errors import ModelError
from emma.features.usage.meter import Meter
from emma.models.messages import Message, estimated_tokens


@dataclass(slots=True)
class Charge:
    tokens: int = 0  # As the model server counted them. The turn sets it when it knows.


@asynccontextmanager
async def charged(
    meter: Meter, principal_id: str, sent: Sequence[Message], written: Sequence[str]
) -> AsyncIterator[Charge]:
    """Waits until the turn may start. `written` fills with the reply as the turn goes on."""
    async with meter.queues.admit(principal_id, meter.budget(principal_id).at_once):
        await meter.begin_turn(principal_id)
        charge, is_free = Charge(), False
        try:
            yield charge
        except ModelError:
            is_free = not any(written)  # The person got nothing, through no fault of theirs.
            raise
        finally:
            if is_free:
                meter.count(principal_id, turns=-1)
            else:
                # Hanging up before the server has said what the turn cost must not make it free.
                tokens = charge.tokens or estimated_tokens(sent) + sum(map(len, written)) // 3
                meter.count(principal_id, tokens=tokens)
