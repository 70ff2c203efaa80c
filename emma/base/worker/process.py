"""One worker process, as the daemon sees it."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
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


class Process:
    """The event loop talks to it directly, over a socket. A pool's threads would cost a tenth of a whole turn."""

    def __init__(self, niceness: int) -> None:
        self._socket, far_end = socket.socketpair()
        self._lifeline, far_lifeline = socket.socketpair()
        with far_end, far_lifeline:
            passed = [far_end.fileno(), far_lifeline.fileno()]
            self._child = subprocess.Popen(
                [*COMMAND, *map(str, (*passed, niceness))],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                pass_fds=passed,
                process_group=0,
            )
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
            length = await self._length_of_answer(reader, limits)
            answer: T | EmmaError = pickle.loads(await reader.readexactly(length))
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

    async def _length_of_answer(self, reader: asyncio.StreamReader, limits: Limits) -> int:
        """Waits for the job to finish, and holds it to its limits meanwhile."""
        clock = asyncio.get_running_loop().time
        deadline, ceiling = clock() + limits.seconds, self._last_megabytes + limits.megabytes
        while True:
            try:
                async with asyncio.timeout(CHECK_INTERVAL):
                    return int.from_bytes(await reader.readexactly(LENGTH))
            except TimeoutError:
                pass
            if self.megabytes() > ceiling:
                raise JobFailed(
                    Phrase("It needs more than {megabytes} MB of memory.", megabytes=limits.megabytes),
                    code="job_too_large",
                )
            if clock() > deadline:
                raise JobFailed(
                    Phrase("It takes longer than {seconds:g} seconds.", seconds=limits.seconds), code="job_too_slow"
                )
