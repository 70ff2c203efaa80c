"""The shapes that background work takes: restarted, repeated, put off, or done once."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from emma.base.errors import StorageError

log = logging.getLogger(__name__)

T = TypeVar("T")
Step = Callable[[], Awaitable[None]]

RESTART_PAUSE = 5
LONGEST_BACKOFF = 60


def backoff(failures: int) -> float:
    """Returns the pause before another try: half a second after the first failure, then twice as long each time."""
    return min(0.25 * 2.0 ** min(failures, 10), LONGEST_BACKOFF)


def log_fault(what: str, error: Exception) -> None:
    """Logs an unexpected error's type and place. Its message is left out, since it can quote content or a token."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def _log_restart(error: Exception) -> float:
    if isinstance(error, StorageError):
        log.error("Background work starts again in %d seconds: %s", RESTART_PAUSE, error)
    else:
        log_fault(f"Background work failed, and starts again in {RESTART_PAUSE} seconds", error)
    return RESTART_PAUSE


async def keep_running(work: Step, on_failure: Callable[[Exception], float] = _log_restart) -> None:
    """Runs `work` again whenever it raises, until it returns. `on_failure` reports the error and gives the pause."""
    while True:
        try:
            return await work()
        except Exception as error:
            pause = on_failure(error)
        await asyncio.sleep(pause)


async def every(seconds: float, work: Step) -> None:
    """Runs `work` now, and again after each pause, until cancelled."""
    while True:
        await work()
        await asyncio.sleep(seconds)


async def until_set(event: asyncio.Event, seconds: float) -> None:
    """Waits for an event, for at most so long.

    In Python 3.11 `asyncio.wait_for` drops a cancellation that comes with the event, and its caller would never stop.
    """
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def outlasting(work: Awaitable[T]) -> T:
    """Waits for work that goes on if the wait is cancelled. A failure is then dropped, so the work has to log it."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return await asyncio.shield(task)


class Deferred:
    """Runs `work` a while after it is asked for, so that many requests share one write to the disk."""

    def __init__(self, delay: float, work: Step) -> None:
        self._delay = delay
        self._work = work
        self._is_wanted = False
        self._task: asyncio.Task[None] | None = None

    def request(self) -> None:
        """Asks for a run. A request that comes during one gets another."""
        self._is_wanted = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run_while_wanted())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run_while_wanted(self) -> None:
        while self._is_wanted:
            await asyncio.sleep(self._delay)
            self._is_wanted = False
            await self._work()


class Once:
    """Runs `work` at the first call, while other callers wait. If it fails, the next call tries again."""

    def __init__(self, work: Step) -> None:
        self.is_done = False
        self.lock = asyncio.Lock()  # Held while the work runs
        self._work = work

    async def __call__(self) -> None:
        if not self.is_done:
            async with self.lock:
                if not self.is_done:
                    await self._work()
                    self.is_done = True


class Tasks:
    """Holds the tasks that nobody awaits, so that they are not collected and can be stopped together."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._running.discard)
        return task

    async def close(self, grace: float = 0) -> None:
        """Cancels whatever has not finished within `grace` seconds, and waits until it has stopped."""
        if self._running and grace:
            await asyncio.wait(self._running, timeout=grace)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
