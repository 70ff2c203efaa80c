"""Runs jobs in processes that start on first use and end when idle."""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from emma.base.errors import EmmaError
from emma.base.worker.job import JobFailed, Limits
from emma.base.worker.places import PLACES, Places, Submitter
from emma.base.worker.process import Process

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

IDLE_SECONDS, RESIDENT_IDLE_SECONDS = 60, 30 * 24 * 3600
NICENESS = 10
USUAL_LIMITS = Limits()


class Worker:
    def __init__(self, places: int = PLACES, *, is_resident: bool = False) -> None:
        """A resident worker is on every turn's path, so its processes stay, and run at the daemon's own priority."""
        self._is_resident = is_resident
        self._places = Places(places)
        self._processes: set[Process] = set()
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._ending: set[asyncio.Task[None]] = set()

    async def run(
        self,
        function: Callable[[*Arguments], T],
        *arguments: *Arguments,
        owner: str,
        background: bool = False,
        limits: Limits = USUAL_LIMITS,
    ) -> T:
        """Raises the `EmmaError` that the function raised, or else `JobFailed`. Cancelling it kills the job.

        The function is one at the top of a module, opens no database and keeps nothing of its input. Its arguments
        and its result are pickled. `owner` is whom the work is for, usually a principal's id: owners take turns.
        `background` is for work that nobody is waiting on.

        A process can die through no fault of its job, as when the system runs short of memory. So the job gets one
        more, and has to bear being run twice.
        """
        async with self._places.take(Submitter(owner, background)):
            try:
                return await self._try(limits, function, *arguments)
            except JobFailed as failure:
                if failure.code != "job_crashed":
                    raise
            return await self._try(limits, function, *arguments)

    async def close(self) -> None:
        """Ends every process. Call it after whatever runs jobs has stopped."""
        for process in list(self._processes):
            self._end(process)
        await asyncio.gather(*self._ending)

    async def _try(self, limits: Limits, function: Callable[..., T], *arguments: object) -> T:
        process, is_sound = None, False
        try:
            process = self._idle_process() or self._new_process()
            result = await process.run(limits, function, *arguments)
            is_sound = True
            return result
        except JobFailed as failure:
            log.warning("A job failed: %s\n%s", failure.message, failure.trace)
            raise failure from None
        except EmmaError as error:
            is_sound = True
            raise error from None
        finally:
            # Python seldom gives memory back, so a process that has grown is not kept.
            if is_sound and process in self._processes and process.megabytes() < limits.megabytes / 2:
                idle_for = RESIDENT_IDLE_SECONDS if self._is_resident else IDLE_SECONDS
                self._idle[process] = asyncio.get_running_loop().call_later(idle_for, self._end, process)
            elif process:
                self._end(process)

    def _idle_process(self) -> Process | None:
        """Takes the idle process that was used last, so that the others can end."""
        for process in reversed(list(self._idle)):
            if process.is_alive:
                self._idle.pop(process).cancel()
                return process
            self._end(process)
        return None

    def _new_process(self) -> Process:
        self._processes.add(process := Process(0 if self._is_resident else NICENESS))
        return process

    def _end(self, process: Process) -> None:
        if timer := self._idle.pop(process, None):
            timer.cancel()
        if process in self._processes:
            self._processes.remove(process)
            self._ending.add(task := asyncio.create_task(process.end()))
            task.add_done_callback(self._ending.discard)
