"""Counts of turns since start-up, by channel alone: nothing here tells one person from another."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from emma.base.errors import EmmaError
from emma.models.messages import Usage

SECONDS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, float("inf"))


@dataclass
class TurnStats:
    turns: Counter[tuple[str, str]] = field(default_factory=Counter)  # By channel and outcome
    usage: Usage = field(default_factory=Usage)
    durations: list[int] = field(default_factory=lambda: [0] * len(SECONDS))
    seconds: float = 0

    @contextmanager
    def counting(self, channel: str) -> Iterator[Callable[[Usage], None]]:
        """Times a turn. Yields the function to call once it is answered."""
        began, outcome = time.monotonic(), "abandoned"

        def count_answered(usage: Usage) -> None:
            nonlocal outcome
            outcome = "answered"
            self.usage += usage

        try:
            yield count_answered
        except EmmaError as error:
            outcome = error.code
            raise
        finally:
            seconds = time.monotonic() - began
            self.turns[channel, outcome] += 1
            self.durations[bisect_left(SECONDS, seconds)] += 1
            self.seconds += seconds
