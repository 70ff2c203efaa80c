"""Long work on a thread must not slow everyone's turns.

A turn takes the interpreter's lock some thirty times, and each time waits until a busy thread is made to let go: 5 ms
by default. Asking sooner costs every turn some CPU, so it is done only while long work is under way. Full garbage
collections are put off meanwhile, since each would stop everyone to walk that work's many objects.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

USUAL_INTERVAL, BRIEF_INTERVAL = sys.getswitchinterval(), 0.00002
USUAL_THRESHOLDS = gc.get_threshold()
RARELY = 1000  # Young collections between two full ones

_under_way: set[object] = set()


@contextmanager
def staying_responsive() -> Iterator[None]:
    """Entered on the event loop, around the wait for the thread."""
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
