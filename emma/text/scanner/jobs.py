"""Runs work on text in place when it is light, and in the worker when the text could make it slow."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

from emma.base.worker import Limits, Worker
from emma.text.scanner.scanner import Scanner
from emma.text.scanner.spans import SECRETS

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

    def is_heavy(self, texts: Collection[str]) -> bool:
        """Returns whether scanning these texts could hold other people up."""
        size = sum(map(len, texts))
        if not LIGHT < size <= LIGHT * PLAIN_TEXT_SPEED:
            return size > LIGHT
        return sum(map(self.scanner.suspect_length, texts)) > LIGHT

    async def without_secrets(self, text: str) -> str:
        return await self.run(self.scanner.redact, text, SECRETS, heavy=self.is_heavy([text]))

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments, heavy: bool) -> T:
        if not heavy:
            return function(*arguments)
        return await self.worker.run(function, *arguments, owner=self.owner, background=self.background, limits=LIMITS)
