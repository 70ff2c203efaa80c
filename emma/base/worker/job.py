"""A job's limits, and the code that runs inside a worker process."""

import os
import signal
import subprocess
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple, TypeVar

from emma.base.errors import EmmaError

T = TypeVar("T")


class Limits(NamedTuple):
    seconds: float = 30  # From when the job starts: waiting for a process is not counted
    megabytes: int = 500  # On top of what its process held before


class JobFailed(EmmaError):
    """The job gave no answer. The message is a sentence about the input, to follow "I can't read that file."."""

    status = 422
    code = "job_failed"
    trace = ""  # For the log: where an unexpected error came from, without its words


def prepare(lifeline: Connection, niceness: int) -> None:
    """Sets a new process up, so that it and all that it starts are killed once the lifeline's other end closes.

    The system closes that end however the daemon dies. A shell watches it, because a thread could not run while a
    job is stuck in a library that holds the interpreter's lock.
    """
    os.setpgid(0, 0)
    os.nice(niceness)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A daemon that is told to stop lets its jobs finish first.
    subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=lifeline.fileno(), env={})


def perform(function: Callable[..., T], *arguments: object) -> T:
    """Lets only Emma's own errors out, since a library's can quote the input."""
    try:
        return function(*arguments)
    except EmmaError:
        raise
    except MemoryError:
        raise JobFailed("It needs more memory than there is.", code="job_too_large") from None
    except BaseException as error:
        failure = JobFailed(f"It caused a fault in Emma ({type(error).__name__}).")
        failure.trace = "".join(traceback.format_tb(error.__traceback__))
        raise failure from None
