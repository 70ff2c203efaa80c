"""One worker process, as the daemon sees it."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

import psutil

from emma.base.errors import EmmaError
from emma.base.phrases import Phrase
from emma.base.worker.job import LENGTH, JobFailed, Limits, framed

T = TypeVar("T")

# A new interpreter, since a fork would inherit open databases and everyone's data
COMMAND = [sys.executable, "-P", "-c", "from emma.base.worker.job import serve; serve()"]
START_LIMITS = Limits(seconds=60)
CHECK_INTERVAL = 0.02
LEAST_CPU_SHARE = 0.1  # A job that runs out of time with less was hung or starved, and not slow.


class Process:
    """The event loop talks to it directly, over a socket. A pool's threads would cost a tenth of a whole turn."""

    def __init__(self, niceness: int) -> None:
        try:
            with ExitStack() as near_ends, ExitStack() as far_ends:
                self._socket, channel = _socket_pair(near_ends, far_ends)
                self._lifeline, lifeline = _socket_pair(near_ends, far_ends)
                self._child = subprocess.Popen(
                    [*COMMAND, *map(str, (channel, lifeline, niceness))],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=subprocess.DEVNULL,
                    pass_fds=(channel, lifeline),
                    process_group=0,
                )
                near_ends.pop_all()
        except OSError:  # The machine is out of memory, processes or descriptors.
            raise JobFailed(Phrase("No process could be started to work on it."), code="job_not_started") from None
        self._watched = psutil.Process(self._child.pid)
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._last_megabytes = 0.0

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    async def run(self, limits: Limits, function: Callable[..., T], *arguments: object) -> T:
        """Runs one job.

        After `JobFailed` or a cancellation the job may still be running, so the process has to be ended.
        """
        if self._streams is None:
            self._streams = await asyncio.open_connection(sock=self._socket)
            await self.run(START_LIMITS, os.getpid)
            self.megabytes()
        reader, writer = self._streams
        try:
            writer.writelines(framed((function, arguments)))
            length = int.from_bytes(await self._read(reader, LENGTH, limits))
            answer: T | EmmaError = pickle.loads(await self._read(reader, length, limits))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise JobFailed(Phrase("The process that worked on it crashed."), code="job_crashed") from None
        if isinstance(answer, EmmaError):
            raise answer
        return answer

    def megabytes(self) -> float:
        """Returns resident memory, or 0 for a process that has died.

        It is read from outside, as macOS enforces no limit.
        """
        try:
            self._last_megabytes = self._watched.memory_info().rss / 1e6
        except psutil.Error:
            self._last_megabytes = 0
        return self._last_megabytes

    async def end(self) -> None:
        self._child.kill()
        self._lifeline.close()  # Which ends whatever it has started
        if self._streams:
            self._streams[1].transport.abort()
        else:
            self._socket.close()
        await asyncio.to_thread(self._child.wait)

    async def _read(self, reader: asyncio.StreamReader, size: int, limits: Limits) -> bytes:
        """Waits for a part of the answer, and holds the job to its limits meanwhile."""
        clock = asyncio.get_running_loop().time
        deadline, ceiling = clock() + limits.seconds, self._last_megabytes + limits.megabytes
        cpu_before = None  # Not read for a quick job, which would pay for it
        while True:
            try:
                async with asyncio.timeout(CHECK_INTERVAL):
                    return await reader.readexactly(size)
            except TimeoutError:
                cpu_before = self._cpu_seconds() if cpu_before is None else cpu_before
            if self.megabytes() > ceiling:
                raise JobFailed(
                    Phrase("It needs more than {megabytes} MB of memory.", megabytes=limits.megabytes),
                    code="job_too_large",
                )
            if clock() > deadline:
                was_working = self._cpu_seconds() - cpu_before > LEAST_CPU_SHARE * limits.seconds
                raise JobFailed(
                    Phrase("It takes longer than {seconds:g} seconds.", seconds=limits.seconds),
                    code="job_too_slow" if was_working else "job_stalled",
                )

    def _cpu_seconds(self) -> float:
        try:
            return float(sum(self._watched.cpu_times()[:2]))
        except psutil.Error:
            return 0


def _socket_pair(near_ends: ExitStack, far_ends: ExitStack) -> tuple[socket.socket, int]:
    near, far = socket.socketpair()
    return near_ends.enter_context(near), far_ends.enter_context(far).fileno()
