"""Counts of turns since start-up, by channel alone: nothing here tells one person from another."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

from emma.upstream.messages import Usage

SECONDS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, float("inf"))


@dataclass
class TurnStats:
    turns: Counter[tuple[str, str]] = field(default_factory=Counter)  # By channel and outcome
    usage: Usage = field(default_factory=Usage)
    durations: list[int] = field(default_factory=lambda: [0] * len(SECONDS))
    seconds: float = 0

    def count(self, channel: str, outcome: str, seconds: float) -> None:
        self.turns[channel, outcome] += 1
        self.durations[bisect_left(SECONDS, seconds)] += 1
        self.seconds += seconds
