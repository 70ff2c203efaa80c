"""Limits how often something may happen, for each key, within a moving window."""

import time
from collections.abc import Hashable

from cachetools import TTLCache

MAX_KEYS = 10_000  # Strangers choose the keys, so the least recently used give way.


class RateLimit:
    def __init__(self, most: int, seconds: float) -> None:
        self._most = most
        self._seconds = seconds
        self._times: TTLCache[Hashable, list[float]] = TTLCache(MAX_KEYS, seconds, timer=lambda: time.time())

    def is_reached(self, key: Hashable) -> bool:
        return len(self._recent(key)) >= self._most

    def take(self, key: Hashable) -> bool:
        """Counts one use, unless the limit is reached. Returns whether it did."""
        if self.is_reached(key):
            return False
        self._times[key] = [*self._recent(key), time.time()]
        return True

    def _recent(self, key: Hashable) -> list[float]:
        oldest = time.time() - self._seconds
        return [at for at in self._times.get(key, ()) if at > oldest]
