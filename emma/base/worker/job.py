"""A job's limits, and the code that runs inside a worker process."""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from emma.base.errors import EmmaError
from emma.base.phrases import Phrase

LENGTH = 8  # The bytes before each job and each answer, which say how long it is


class Limits(NamedTuple):
    seconds: float = 30  # From when the job starts: waiting for a process is not counted
    megabytes: int = 500  # On top of what its process held before


class JobFailed(EmmaError):
    """The job gave no answer. The message is a sentence about the input, to follow "I can't read that file."."""

    status = 422
    code = "job_failed"
    trace = ""  # For the log: where an unexpected error came from, without its words

    @property
    def is_workers_fault(self) -> bool:
        """Whether the same input may well succeed later."""
        return self.code in ("job_not_started", "job_crashed", "job_stalled")


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raises `TimeoutError` in a part of a job that takes too long, so that the rest can go on. Only for a worker."""

    def interrupt(*arguments: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def framed(value: object) -> tuple[bytes, bytes]:
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(pickled).to_bytes(LENGTH), pickled


def serve() -> None:
    """Answers jobs, one at a time. It is a worker process's whole life."""
    channel, lifeline, niceness = map(int, sys.argv[1:])
    os.nice(niceness)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A daemon that is told to stop lets its jobs finish first.
    # The system closes the lifeline however the daemon dies, and then this whole process group is killed. A shell
    # watches it, because a thread could not run while a job is stuck in a library that holds the interpreter's lock.
    subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=lifeline, env={})
    # A daemon that is killed with an answer unread resets the connection.
    with (
        suppress(ConnectionError),
        os.fdopen(channel, "rb") as jobs,
        os.fdopen(channel, "wb", closefd=False) as answers,
    ):
        while length := int.from_bytes(jobs.read(LENGTH)):
            answers.writelines(_answer(jobs.read(length)))
            answers.flush()


def _answer(job: bytes) -> tuple[bytes, bytes]:
    """Returns a job's result or its error. Only Emma's own errors get out, since a library's can quote the input."""
    try:
        function, arguments = pickle.loads(job)
        del job  # It can be large.
        return framed(function(*arguments))
    except EmmaError as error:
        return framed(error)
    except MemoryError:
        return framed(JobFailed(Phrase("It needs more memory than there is."), code="job_too_large"))
    except BaseException as error:
        failure = JobFailed(Phrase("It caused a fault in Emma ({fault}).", fault=type(error).__name__))
        failure.trace = "".join(traceback.format_tb(error.__traceback__))
        return framed(failure)
