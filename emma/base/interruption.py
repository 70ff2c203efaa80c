"""Stopping an admin operation without leaving it half done.

An operation is never cancelled, since its work on other threads would go on. It runs to its end, unless it reaches
a point that it has marked, from which it can be undone.
"""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from emma.base.errors import EmmaError

T = TypeVar("T")

SIGNALS = (signal.SIGTERM, signal.SIGINT)

_stops: WeakKeyDictionary[Any, asyncio.Event] = WeakKeyDictionary()


class Interrupted(EmmaError):
    status = 503
    code = "interrupted"

    def __init__(self, message: str = "Told to stop, so this was not done. Run it again.") -> None:
        super().__init__(message)


def interrupt_on(stop: asyncio.Event) -> None:
    """Makes this task raise `Interrupted` at its next marked point once `stop` is set."""
    _stops[asyncio.current_task()] = stop


def stop_if_interrupted() -> None:
    """Marks a point between two steps."""
    if (stop := _stops.get(asyncio.current_task())) and stop.is_set():
        raise Interrupted


async def unless_interrupted(work: Awaitable[T]) -> T:
    """Marks a wait that is safe to cancel, such as for a model."""
    if (stop := _stops.get(asyncio.current_task())) is None:
        return await work
    working, stopped = asyncio.ensure_future(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        working.cancel()
    await asyncio.wait([working])
    if working.cancelled():
        raise Interrupted
    return working.result()


@contextmanager
def signals_deferred(on_signal: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Makes a first SIGTERM or Ctrl-C only call `on_signal`. A second ends the process."""
    is_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in SIGNALS if is_main}

    def defer(*_: object) -> None:
        for number in usual:
            signal.signal(number, signal.SIG_DFL)
        on_signal()

    for number in usual:
        signal.signal(number, defer)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
