"""What the tests run in worker processes."""

import os
import re
import signal
import sys
import time
from pathlib import Path

from emma.base.errors import Invalid
from emma.base.worker.job import LENGTH


def about():
    return os.getpid(), os.nice(0), set(sys.modules)


def refuse():
    raise Invalid("It is no good.", code="no_good")


def fault(words):
    raise KeyError(words)


def crash(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)


def crash_once(flag):
    if not Path(flag).exists():
        Path(flag).touch()
        crash()
    return "done"


def hang_while_answering():
    os.write(int(sys.argv[1]), (100).to_bytes(LENGTH) + b"half")
    time.sleep(600)


def grow():
    held = []
    for _ in range(100):
        held.append(b"x" * 10**7)
        time.sleep(0.005)


def stick(pid_file):
    """Holds the interpreter's lock, for a minute or so."""
    Path(pid_file).write_text(str(os.getpid()))
    re.fullmatch(r"(a+)+b", "a" * 31)
