"""`/stop`: ends a person's replies that are under way in a chat. What was said and done until then is kept."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.features.conversations.threads import Place
from emma.features.turns import ToolStarted
from emma.identity.authority import Caller
from emma.models.messages import Finish
from emma.turn.tool_loop import Step

STOPPED = Phrase("(Stopped.)")

Speaker = tuple[
    str, str, str | None, str | None
]  # A person, their channel, and the group and the chat that they are in


def speaker_in(caller: Caller, place: Place) -> Speaker:
    return caller.principal_id, caller.channel, caller.claim.group, place.session_id or place.chat


@dataclass(eq=False, slots=True)
class Brake:
    """One turn's way to be stopped."""

    context: Context
    is_pulled: bool
    _wait: asyncio.Timeout | None = None

    def pull(self) -> None:
        if self._wait and not self.is_pulled:
            self._wait.reschedule(0)
        self.is_pulled = True

    async def next_of(self, steps: AsyncGenerator[Step, None]) -> Step:
        """Returns the next step, or the end once the brake is pulled."""
        try:
            if not self.is_pulled:
                async with asyncio.timeout(None) as self._wait:
                    return await anext(steps)
        except TimeoutError:
            if not self.is_pulled:
                raise
        finally:
            self._wait = None
        self.context.receipts.insert(0, self.context.say(STOPPED))
        return Finish()


class Brakes:
    """The brakes of the turns that are under way."""

    def __init__(self) -> None:
        self.command = Command("stop", "", Phrase("Stop the reply that I am writing"), self._stop)
        self._by_speaker: dict[Speaker, set[Brake]] = {}
        self._by_key: dict[str, Brake] = {}
        self._stopped_keys: set[str] = set()

    async def applied_to(self, context: Context, steps: AsyncGenerator[Step, None]) -> AsyncGenerator[Step, None]:
        """Yields a turn's steps until it is stopped. A tool that has started finishes, so that its receipt is true."""
        speaker, key = speaker_in(context.caller, context.turn.place), context.turn.key or ""
        brake = self._by_key[key] = Brake(context, key in self._stopped_keys)
        self._by_speaker.setdefault(speaker, set()).add(brake)
        step: Step | None = None
        try:
            while type(step) is not Finish:
                step = await anext(steps) if type(step) is ToolStarted else await brake.next_of(steps)
                yield step
        finally:
            self._by_key.pop(key, None)
            self._by_speaker[speaker].remove(brake)
            if not self._by_speaker[speaker]:
                del self._by_speaker[speaker]
            await steps.aclose()

    def pull(self, key: str) -> None:
        """Stops the turn of a channel's message, whether it has begun or still waits. `release` must follow."""
        self._stopped_keys.add(key)
        if brake := self._by_key.get(key):
            brake.pull()

    def release(self, key: str) -> None:
        self._stopped_keys.discard(key)

    async def _stop(self, context: Context, text: str) -> str:
        brakes = self._by_speaker.get(speaker_in(context.caller, context.turn.place), ())
        for brake in brakes:
            brake.pull()
        return context.say("Stopped.") if brakes else context.say("I am not writing anything for you here.")
