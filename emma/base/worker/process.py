"""One worker process, as the daemon sees it."""

import asyncio
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import TypeVar

import pebble
import psutil

from emma.base.worker.job import JobFailed, Limits, perform, prepare

T = TypeVar("T")

START_SECONDS = 60
CHECK_INTERVAL = 0.02


class Process:
    """A pool of one, so that it is known which process a job is in, and ending that touches no other job."""

    def __init__(self, niceness: int) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would inherit open databases and everyone's data.
        self._far_end, self._lifeline = context.Pipe(duplex=False)
        self._pool = pebble.ProcessPool(1, initializer=prepare, initargs=[self._far_end, niceness], context=context)
        self._watched: psutil.Process | None = None
        self.last_megabytes = 0.0

    async def run(self, limits: Limits, function: Callable[..., T], *arguments: object) -> T:
        """Runs one job.

        After `JobFailed` or a cancellation the job may still be running, so the process has to be ended.
        """
        try:
            if self._watched is None:
                with _without_main_script():
                    started = self._pool.schedule(os.getpid)
                self._watched = psutil.Process(await self._watch(asyncio.wrap_future(started), Limits(START_SECONDS)))
                self.megabytes()
            return await self._watch(asyncio.wrap_future(self._pool.schedule(perform, [function, *arguments])), limits)
        except (pebble.ProcessExpired, BrokenExecutor, psutil.NoSuchProcess):
            raise JobFailed("The process that worked on it crashed.", code="job_crashed") from None

    def megabytes(self) -> float:
        """Returns resident memory, or 0 for a process that has died.

        It is read from outside, as macOS enforces no limit.
        """
        try:
            self.last_megabytes = self._watched.memory_info().rss / 1e6 if self._watched else 0
        except psutil.Error:
            self.last_megabytes = 0
        return self.last_megabytes

    async def end(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._lifeline.close()
        await asyncio.to_thread(self._pool.join)
        self._far_end.close()

    async def _watch(self, outcome: asyncio.Future[T], limits: Limits) -> T:
        clock = asyncio.get_running_loop().time
        deadline, ceiling = clock() + limits.seconds, self.last_megabytes + limits.megabytes
        try:
            while not (await asyncio.wait([outcome], timeout=CHECK_INTERVAL))[0]:
                if self.megabytes() > ceiling:
                    raise JobFailed(f"It needs more than {limits.megabytes} MB of memory.", code="job_too_large")
                if clock() > deadline:
                    raise JobFailed(f"It takes longer than {limits.seconds:g} seconds.", code="job_too_slow")
            return outcome.result()
        finally:
            outcome.cancel()


@contextmanager
def _without_main_script() -> Iterator[None]:
    """Keeps a new process from running its parent's script. It would, unless that is a module named `__main__`."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = main.__spec__, ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
