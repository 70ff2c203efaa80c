"""Replies that are being written. One goes on when a phone's screen locks, and a page can follow it again."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from starlette.types import Receive, Scope, Send

from emma.api.streaming import EventStream
from emma.base.background import log_fault, until_set
from emma.base.errors import EmmaError, Fault
from emma.base.phrases import Phrase
from emma.features.turns import Done, Text, Thinking, ToolFinished, ToolStarted, TurnEvents
from emma.identity.authority import Caller

LONGEST_SILENCE = 20  # A proxy ends a stream that is quiet for a minute.
SHORTEST_PAUSE = 0.05
CHARACTERS_A_SECOND = 40_000  # A reply is sent whole each time, so a longer one is sent less often.


@dataclass(eq=False)
class LiveReply:
    key: str
    session_id: str
    asked: str
    pieces: list[str] = field(default_factory=list)
    activity: Phrase | None = None
    outcome: Done | EmmaError | None = None
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    async def take_in(self, events: TurnEvents) -> None:
        outcome: Done | EmmaError = Fault(Phrase("The reply was cut off before it was finished."))
        try:
            async with aclosing(events):
                async for event in events:
                    match event:
                        case Text(delta):
                            self.pieces.append(delta)
                            self.activity = None
                        case Thinking():
                            self.activity = Phrase("Thinking…")
                        case ToolStarted(name=name):
                            self.activity = Phrase("Using {tool}…", tool=name)
                        case ToolFinished():
                            self.activity = None
                        case Done():
                            outcome = event
                    self._announce()
        except EmmaError as error:
            outcome = error
        except Exception as error:
            log_fault("A turn in the browser failed", error)
        finally:
            self.outcome = outcome
            self._announce()

    async def progress(self) -> AsyncGenerator[str, None]:
        """Yields the text so far whenever something has happened, until there is an outcome."""
        while self.outcome is None:
            changed, text = self._changed, "".join(self.pieces)
            yield text
            await until_set(changed, LONGEST_SILENCE)
            if self.outcome is None:
                await asyncio.sleep(max(SHORTEST_PAUSE, len(text) / CHARACTERS_A_SECOND))

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


class LiveReplies:
    """Until a reply is stored its label is unknown, so only the surface that asked for it can follow it."""

    def __init__(self) -> None:
        self._all: dict[LiveReply, tuple[str, str]] = {}

    def of(self, caller: Caller, session_id: str) -> list[LiveReply]:
        asker = caller.principal_id, caller.surface
        return [live for live, owner in self._all.items() if owner == asker and live.session_id == session_id]

    def start(
        self, caller: Caller, live: LiveReply, events: TurnEvents, then: Callable[[], None]
    ) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await live.take_in(events)
            finally:
                del self._all[live]
                then()

        self._all[live] = caller.principal_id, caller.surface
        return asyncio.create_task(run())


class LastingStream(EventStream):
    """Ends only when its turn has, even if the browser has left, so that a daemon which is stopping waits for it."""

    turn: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await super().__call__(scope, receive, send)
        if self.turn:
            await self.turn
