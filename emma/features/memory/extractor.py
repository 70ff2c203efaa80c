"""Background work: a model reads what people have saved or said, when nobody else wants it.

It acts as the caller who saved or spoke, so it stops when they are revoked and reads nothing above their clearance.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import msgspec
from pydantic import Field as Limits
from sqlmodel import Field

from emma.base.db import Database
from emma.base.db.system import SystemTable
from emma.base.errors import EmmaError, Refused
from emma.base.settings import SettingsGroup
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.identity.authority import Caller, Claim
from emma.identity.resolver import Resolver
from emma.models.model import Model
from emma.models.registry import Models

log = logging.getLogger(__name__)

GLANCE = 0.05  # Seconds between looks at whether a turn wants the model

Waiter = tuple[str, str]  # A principal's id and a surface


class ExtractionSettings(SettingsGroup):
    extract: bool = True
    extract_after: Annotated[float, Limits(gt=0)] = 60


class UnreadHome(SystemTable, table=True):
    """Someone whose home has something to be read, so that a restart need not open every home to find out."""

    __tablename__ = "unread_homes"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
    surface: str = Field(primary_key=True)
    claim: str  # JSON. It is resolved again, and carries no authority of its own.


@dataclass(frozen=True)
class NotesToRead:
    """One question for the model, and what to do with its answer."""

    instructions: str
    question: str
    most_tokens: int
    record: Callable[[str], Awaitable[None]]


# Returns the next thing of one kind that waits in a home.
ReadingSource = Callable[[Home], Awaitable[NotesToRead | None]]


class Extractor:
    def __init__(
        self, settings: ExtractionSettings, system: Database, homes: Homes, resolver: Resolver, models: Models
    ) -> None:
        self._settings = settings
        self._system = system
        self._homes = homes
        self._resolver = resolver
        self._models = models
        self._waiting: dict[Waiter, Claim] = {}  # In turn, a reading each
        self._noticed = asyncio.Event()
        self._own_calls = 0

    def serves(self, caller: Caller) -> bool:
        return self._settings.extract and bool(self._models.for_background(caller.role))

    async def notice(self, caller: Caller) -> None:
        """Queues a home that has something new. Only the first notice of a run of them writes to the disk."""
        if not self.serves(caller):
            return
        waiter = principal_id, surface = caller.principal_id, caller.surface
        is_new, self._waiting[waiter] = waiter not in self._waiting, caller.claim
        self._noticed.set()
        if is_new:
            claim = msgspec.json.encode(caller.claim).decode()
            await self._system.write(
                lambda tx: tx.put(UnreadHome, principal_id=principal_id, surface=surface, claim=claim)
            )

    async def run(self, sources: Sequence[ReadingSource]) -> None:
        for row in await self._system.read(lambda tx: tx.find(UnreadHome)) if self._settings.extract else ():
            self._waiting.setdefault((row.principal_id, row.surface), msgspec.json.decode(row.claim, type=Claim))
            self._noticed.set()
        while await self._noticed.wait():
            self._noticed.clear()
            calls = self._others_calls()
            await asyncio.sleep(self._settings.extract_after)
            while self._waiting and self._others_calls() == calls and not self._noticed.is_set():
                await self._serve_next(sources)
            if self._waiting:
                self._noticed.set()

    async def _serve_next(self, sources: Sequence[ReadingSource]) -> None:
        waiter = principal_id, surface = next(iter(self._waiting))
        try:
            has_more = await self._read_once(
                await self._resolver.resolve_again(self._waiting[waiter], principal_id), sources
            )
        except Refused:
            has_more = False
        except EmmaError as error:
            log.warning("Extraction waits for the person's next message or save, or for a restart: %s", error.code)
            del self._waiting[waiter]
            return
        claim = self._waiting.pop(waiter)
        if has_more or self._noticed.is_set():
            self._waiting[waiter] = claim
        else:
            await self._system.write(lambda tx: tx.delete(UnreadHome, principal_id=principal_id, surface=surface))

    async def _read_once(self, caller: Caller, sources: Sequence[ReadingSource]) -> bool:
        """Returns whether there was anything. Each model gets what those before it are not cleared for."""
        for source, model in product(sources, self._models.for_background(caller.role)):
            if reading := await source(self._homes.of(caller, for_model=model.clearance)):
                if (answer := await self._ask_unless_needed(model.client, reading)) is not None:
                    await self._resolver.confirm(caller)
                    await reading.record(answer)
                return True
        return False

    async def _ask_unless_needed(self, model: Model, reading: NotesToRead) -> str | None:
        """Hangs up as soon as anything else calls a model."""
        calls = self._models.calls + 1
        self._own_calls += 1
        options = {"max_tokens": reading.most_tokens, "temperature": 0}
        asking = asyncio.create_task(model.ask(reading.instructions, reading.question, **options))
        try:
            while not asking.done() and self._models.calls <= calls:
                await asyncio.wait([asking], timeout=GLANCE)
            return asking.result() if asking.done() else None
        finally:
            asking.cancel()

    def _others_calls(self) -> int:
        return self._models.calls - self._own_calls
