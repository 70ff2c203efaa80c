"""A run: a turn that goes on without its caller, and keeps its events for whoever asks."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Any, Literal

from emma.base.background import until_set
from emma.features.turns import Proposed
from emma.homes.dependencies import Dependencies
from emma.homes.sources import Sources

LONGEST_SILENCE = 30

Status = Literal["running", "waiting_for_approval", "stopping", "completed", "failed", "cancelled"]
Event = dict[str, Any]


@dataclass
class Run:
    id: str
    session_id: str
    surface: str
    created_at: float
    status: Status = "running"
    outcome: dict[str, Any] = field(default_factory=dict)  # Its `output` and `usage`, or its `error`
    events: list[Event] = field(default_factory=list)
    awaited: list[Proposed] = field(default_factory=list)
    decisions: asyncio.Queue[tuple[Proposed, bool]] = field(default_factory=asyncio.Queue)
    sources: Sources = field(default_factory=Sources)
    dependencies: Dependencies = field(default_factory=Dependencies)  # Of what its events hold
    reply_is_stored: bool = False
    task: asyncio.Task[None] | None = None
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_over(self) -> bool:
        return self.status in ("completed", "failed", "cancelled")

    def emit(self, event: str, at: float | None = None, **fields: Any) -> None:
        self.events.append({"event": event, "run_id": self.id, "timestamp": at or time.time(), **fields})
        self._changed.set()

    def end(self, status: Status, at: float | None = None, **outcome: Any) -> None:
        self.status, self.outcome = status, outcome
        self.awaited.clear()
        self.emit(f"run.{status}", at, **outcome)

    async def follow(self) -> AsyncGenerator[list[Event], None]:
        """Yields every event from the first, in batches, until the run is over. A long silence gives an empty batch."""
        sent = 0
        while True:
            batch, sent, over = self.events[sent:], len(self.events), self.is_over
            yield batch
            if over:
                return
            if sent == len(self.events):
                self._changed.clear()
                await until_set(self._changed, LONGEST_SILENCE)
