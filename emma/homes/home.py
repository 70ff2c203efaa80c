"""One person's files, as one caller may see them.

A home is a light handle, and is got only from `Homes` in exchange for a caller. Its queries need no owner in them,
since the files hold nobody else's rows, and no clearance either: see `emma.homes.transaction`.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from emma.base.db import Database, Schema, Transaction
from emma.base.levels import Level
from emma.base.responsiveness import staying_responsive
from emma.base.worker import Worker
from emma.homes.pool import Pool
from emma.homes.redaction import NameRedactor
from emma.homes.sources import Sources
from emma.homes.statements import NotAuthorized
from emma.homes.transaction import HomeTransaction, Scope
from emma.identity.authority import Caller
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.scanner import labels_for

T = TypeVar("T")

GIVING_WAY = 0.03  # Seconds between two steps of a long change, when something else wants the file


@dataclass(frozen=True, slots=True)
class Store:
    """One database of a home or a group. `work` runs on the file's own thread, and must not keep the transaction."""

    _pool: Pool
    _worker: Worker
    path: Path
    schema: Schema
    owner: str
    scope: Scope
    _names_from: "Store | None" = None  # Where the hidden names are, if not in this file

    @property
    def jobs(self) -> TextJobs:
        return TextJobs(self.scope.scanner, self._worker, self.owner)

    async def scan_ahead(self, texts: Iterable[str]) -> None:
        """Labels heavy texts in the worker, so that `Scope.label_of` finds their verdicts waiting."""
        scanned, jobs = self.scope.sources.scanned, self.jobs
        if jobs.is_heavy(new := [text for text in texts if text not in scanned]):
            scanned.update(zip(new, await jobs.run(labels_for, jobs.scanner, new, heavy=True), strict=True))

    async def read(self, work: Callable[[HomeTransaction], T]) -> T:
        redactor = await self._redactor()
        async with self._pool.lend(self.path, self.schema, self.owner) as database:
            return await database.read(lambda tx: work(self._held_to_scope(tx, redactor)))

    async def write(self, work: Callable[[HomeTransaction], T], *, scrub: bool = False) -> T:
        """Runs a transaction, which is on disk when it returns.

        Pass `scrub` whenever content is deleted or replaced.
        """
        async with self._pool.lend(self.path, self.schema, self.owner) as database:
            result, step = await self._write(database, work, scrub=scrub)
            if step is not None:
                with staying_responsive():
                    while step is not None:
                        await asyncio.sleep(GIVING_WAY if self._pool.borrowers(self.path) > 1 else 0)
                        _, step = await self._write(database, step)
                await database.write(lambda _: None, scrub=True)
            return result

    @property
    def is_in_use(self) -> bool:
        return self._pool.borrowers(self.path) > 0

    async def visit(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Lends the operator the bare connection, for a backup or an integrity check."""
        if self.scope.clearance < Level.FORBIDDEN:
            raise NotAuthorized("A caller's store lends no connection.")
        async with self._pool.lend(self.path, self.schema, self.owner) as database:
            return await database.visit(work)

    async def without_hidden_names(self, text: str, for_model: Level = Level.SENSITIVE) -> str:
        """Redacts even the person's own words, for a model that is to make something new of them."""
        lowered = replace(self, scope=replace(self.scope, clearance=min(self.scope.clearance, for_model)))
        return await lowered.read(lambda tx: tx.redactor(text) if tx.redactor else text)

    def made_from(self, sources: Sources) -> "Store":
        """Returns the same store, for writing something that has other sources than the request's."""
        return replace(self, scope=replace(self.scope, sources=sources))

    async def _write(
        self, database: Database, work: Callable[[HomeTransaction], T], *, scrub: bool = False
    ) -> tuple[T, Callable[[HomeTransaction], object] | None]:
        def write(tx: Transaction) -> tuple[T, Callable[[HomeTransaction], object] | None]:
            return work(held := HomeTransaction(tx, self.scope, self.path)), held.next_step

        return await database.write(write, scrub=scrub)

    async def _redactor(self) -> NameRedactor | None:
        return await self._names_from.read(lambda tx: tx.redactor) if self._names_from else None

    def _held_to_scope(self, tx: Transaction, redactor: NameRedactor | None) -> HomeTransaction:
        held = HomeTransaction(tx, self.scope, self.path)
        if self._names_from:
            held.redactor = redactor
        return held


@dataclass(frozen=True, slots=True)
class HomeFiles:
    state: Store
    responses: Store
    files: Path


@dataclass(frozen=True, slots=True)
class Home(HomeFiles):
    """A caller's own home, for the length of one request."""

    caller: Caller

    @property
    def clearance(self) -> Level:
        return self.state.scope.clearance

    @property
    def sources(self) -> Sources:
        return self.state.scope.sources

    def made_from(self, sources: Sources) -> "Home":
        """Returns the same home, for writing something that has other sources than the request's."""
        return replace(self, state=self.state.made_from(sources))

    def label_for(self, text: str) -> Level:
        """Returns the label that a text would take if this request wrote it now."""
        return max(self.caller.default_label, self.sources.label, self.state.scope.label_of(text))

    def may_show(self, text: str) -> bool:
        """Returns whether the detectors leave a text from outside, such as a tool's answer, within the clearance."""
        return self.state.scope.label_of(text) <= self.clearance
