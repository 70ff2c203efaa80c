"""Runs work on text in place when it is light, and in the worker when the text could make it slow."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, TypeVar, TypeVarTuple

from emma.base.worker import Limits, Worker
from emma.text.scanner.scanner import Scanner
from emma.text.scanner.spans import SECRETS
from emma.text.scanner.stand_ins import StandIns

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

LIGHT = 8000  # Characters. If all are candidates, they take a few milliseconds.
PLAIN_TEXT_SPEED = 30  # How many times faster a text with no candidate is scanned
# The work is linear, so the time only has to allow for a busy machine, where a worker gets little of the CPU.
LIMITS = Limits(seconds=600, megabytes=1000)


@dataclass(frozen=True, slots=True)
class TextJobs:
    """The scanner and the worker, on one person's behalf."""

    scanner: Scanner
    worker: Worker
    owner: str
    background: bool = False
    stand_ins: StandIns = field(default_factory=StandIns)

    def is_heavy(self, texts: Collection[str]) -> bool:
        """Returns whether scanning these texts could hold other people up."""
        size = sum(map(len, texts))
        if not LIGHT < size <= LIGHT * PLAIN_TEXT_SPEED:
            return size > LIGHT
        return any(so_far > LIGHT for so_far in accumulate(map(self.scanner.suspect_length, texts)))

    async def without_secrets(self, text: str) -> str:
        return await self.run(self.scanner.redact, text, SECRETS, heavy=self.is_heavy([text]))

    async def hiding(
        self, function: Callable[[Scanner, StandIns, *Arguments], T], *arguments: *Arguments, texts: Collection[str]
    ) -> T:
        """Runs a function that hides the secrets in some texts, and keeps the placeholders that it gives them."""
        heavy = self.is_heavy([*texts, *self.stand_ins.notes.values()])
        stand_ins, result = await self.run(_hiding, function, self.scanner, self.stand_ins, arguments, heavy=heavy)
        self.stand_ins.take_over(stand_ins)
        return result

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments, heavy: bool) -> T:
        if not heavy:
            return function(*arguments)
        return await self.worker.run(function, *arguments, owner=self.owner, background=self.background, limits=LIMITS)


def _hiding(
    function: Callable[..., T], scanner: Scanner, stand_ins: StandIns, arguments: tuple[Any, ...]
) -> tuple[StandIns, T]:
    """Returns the placeholders too, since the worker changes only its own copy."""
    stand_ins.find_kept(scanner)
    return stand_ins, function(scanner, stand_ins, *arguments)
