"""Keeps long work on a file's thread, such as writing an index, from slowing everyone's turns.

A turn takes the interpreter's lock some thirty times, and each time waits until a busy thread is made to let go: 5 ms
by default. Asking sooner costs every turn some CPU, so it is done only while long work is under way. Full garbage
collections are put off meanwhile, since each would stop everyone to walk that work's many objects.
"""

import gc
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import TypeVar

T = TypeVar("T")

USUAL_INTERVAL, BRIEF_INTERVAL = sys.getswitchinterval(), 0.00002
USUAL_THRESHOLDS = (5000, 10, 10)  # By Python's own 700, most turns would stop to look for garbage among live objects.
RARELY = 1000  # Young collections between two full ones
FEW = 100  # Fewer items are somebody's ordinary request, which must not wait.
STRETCH = 0.0003  # Seconds of work between two looks at whether other threads are busy
PAUSE, MOST_PAUSES = 0.001, 8
FAIR_SHARE = 0.004  # Seconds of work after that many pauses, so that it goes on in a daemon that is never idle
BUSY = 0.0001  # Seconds of the other threads' CPU time since the last look

_under_way: set[object] = set()


@contextmanager
def staying_responsive() -> Iterator[None]:
    """Makes threads share the interpreter finely. Enter it on the event loop, around the wait for the thread."""
    _under_way.add(work := object())
    sys.setswitchinterval(BRIEF_INTERVAL)
    gc.set_threshold(*USUAL_THRESHOLDS[:2], RARELY)
    try:
        yield
    finally:
        _under_way.remove(work)
        if not _under_way:
            sys.setswitchinterval(USUAL_INTERVAL)
            gc.set_threshold(*USUAL_THRESHOLDS)


def paced(items: Iterable[T]) -> Iterator[T]:
    """Yields the items, and pauses between them while other threads are busy. Many must not be on the loop."""
    return _pausing(items) if _under_way and length_hint(items, FEW) >= FEW else iter(items)


def _pausing(items: Iterable[T]) -> Iterator[T]:
    others, next_look = _others_cpu_time(), time.perf_counter() + STRETCH
    for item in items:
        yield item
        if time.perf_counter() > next_look:
            stretch = STRETCH
            for _ in range(MOST_PAUSES):
                before, others = others, _others_cpu_time()
                if others - before < BUSY:
                    break
                time.sleep(PAUSE)
            else:
                stretch = FAIR_SHARE
            next_look = time.perf_counter() + stretch


def _others_cpu_time() -> float:
    return time.process_time() - time.thread_time()
