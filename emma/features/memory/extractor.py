"""Background work: the model reads what was saved or ingested, when nobody else wants it.

It acts as the caller who saved, so it stops when they are revoked and reads nothing above their clearance. Ordinary
chat is not a note, and so never reaches it.
"""

import asyncio
import logging
from datetime import tzinfo
from typing import Annotated

import msgspec
from pydantic import Field

from emma.base.errors import EmmaError, ModelError
from emma.base.settings import SettingsGroup
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.findings import INSTRUCTIONS, MOST_CHARACTERS, findings, question
from emma.homes import note_changes
from emma.homes.homes import Homes
from emma.homes.notes import Note, by_keys, select
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.models.model import Model
from emma.models.registry import Models

log = logging.getLogger(__name__)

UNREAD = "unread ORDER BY label, key"
MOST_NOTES, MOST_ANSWER_TOKENS = 12, 1000
GLANCE = 0.05  # Seconds between looks at whether a turn wants the model


class ExtractionSettings(SettingsGroup):
    extract: bool = True
    extract_after: Annotated[float, Field(gt=0)] = 60


class Extractor:
    def __init__(self, settings: ExtractionSettings, homes: Homes, resolver: Resolver, models: Models) -> None:
        self._quiet = settings.extract_after
        self._homes = homes
        self._resolver = resolver
        self._models = models
        self._is_on = settings.extract
        self._waiting: dict[tuple[str, str], Caller] = {}  # In turn, a batch each
        self._noticed = asyncio.Event()

    def notice(self, caller: Caller) -> None:
        """Queues a person's unread notes.

        What is unread is marked in the home, so after a restart a person's next save picks up the rest too.
        """
        if self._is_on and self._models.for_background(caller.role):
            self._waiting[caller.principal_id, caller.surface] = caller
            self._noticed.set()

    async def run(self) -> None:
        # With no model nothing is ever noticed, and this waits until it is cancelled.
        while await self._noticed.wait():
            self._noticed.clear()
            calls = self._models.calls
            await asyncio.sleep(self._quiet)
            while self._waiting and self._models.calls == calls and not self._noticed.is_set():
                calls += await self._serve_next()
            if self._waiting:
                self._noticed.set()

    async def _serve_next(self) -> int:
        """Returns how many calls to the model it made."""
        name = next(iter(self._waiting))
        caller = self._waiting.pop(name)
        try:
            await self._resolver.confirm(caller)
            for model in self._models.for_background(caller.role):  # Each gets what those before it may not read.
                notes, zone = await self._homes.of(caller, for_model=model.clearance).state.read(_next_batch)
                if notes:
                    break
            else:
                return 0
            if (answer := await _ask_unless_needed(self._models, model.client, question(notes, zone))) is not None:
                await self._resolver.confirm(caller)
                found = _found_in(answer, notes, zone)
                store = self._homes.of(caller, for_model=model.clearance).state
                await store.write(lambda tx: _record(tx, notes, found))
            self._waiting.setdefault(name, caller)
        except EmmaError as error:
            log.warning("Extraction waits for the person's next save: %s", error.code)
            return isinstance(error, ModelError)
        return 1


def _found_in(answer: str, notes: list[Note], zone: tzinfo) -> list[Note]:
    try:
        return list(findings(answer, notes, zone))
    except (msgspec.DecodeError, RecursionError):
        log.info("The model's answer about %d notes was not the JSON that it was asked for.", len(notes))
        return []


async def _ask_unless_needed(models: Models, model: Model, text: str) -> str | None:
    """Hangs up as soon as anything else calls a model."""
    calls = models.calls + 1
    asking = asyncio.create_task(model.ask(INSTRUCTIONS, text, max_tokens=MOST_ANSWER_TOKENS, temperature=0))
    try:
        while not asking.done() and models.calls <= calls:
            await asyncio.wait([asking], timeout=GLANCE)
        return asking.result() if asking.done() else None
    finally:
        asking.cancel()


def _next_batch(tx: HomeTransaction) -> tuple[list[Note], tzinfo]:
    """Returns unread notes of one label, so that nothing taken from one can land under another's lower label."""
    batch: list[Note] = []
    size = 0
    for note in select(tx, UNREAD, MOST_NOTES):
        size += len(note.text)
        if batch and (note.label != batch[0].label or size > MOST_CHARACTERS):
            break
        batch.append(note)
    return batch, time_zone(read_profile(tx))


def _record(tx: HomeTransaction, read: list[Note], found: list[Note]) -> None:
    """Saves the findings.

    If a note was changed or forgotten while the model read it, the whole answer goes and the rest are read again.
    """
    if read == sorted(by_keys(tx, (note.key for note in read)), key=lambda note: note.key):
        note_changes.mark_read(tx, read)
        note_changes.save(tx, found)
