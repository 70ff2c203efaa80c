"""Harms a daemon's jobs on request. The request lies in a folder, which the daemon and its workers all read."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emma.base.worker import Limits, job, process
from emma.base.worker.worker import Worker
from emma.models.embedding import embedder

HARMS = ("dies once", "dies", "hangs", "hangs mid-answer", "cannot start")
HANG_LIMITS = Limits(seconds=1)  # For a job that is to hang, so that the run need not wait out the real limit


@dataclass
class Harms:
    """Each file in the folder is one harm that has yet to be done."""

    folder: Path
    times: int = 0

    def set(self, name: str, harm: str, times: int) -> None:
        self.folder.mkdir(exist_ok=True)
        self.times = times
        for number in range(times):
            (self.folder / f"{name},{harm},{number}").touch()

    def was_done(self) -> bool:
        return len(list(self.folder.glob("*"))) < self.times

    def clear(self) -> None:
        for path in self.folder.glob("*"):
            path.unlink(missing_ok=True)

    def install(self) -> None:
        """Runs in the daemon."""
        try_once = Worker._try

        async def harmed(worker: Worker, limits: Limits, function: Any, *arguments: object) -> object:
            name = getattr(function, "func", function).__name__
            if not (due := next(self.folder.glob(f"{name},*"), None)):
                return await try_once(worker, limits, function, *arguments)
            due.unlink()
            if (harm := due.name.split(",")[1]) != "cannot start":
                await try_once(worker, limits, _misbehave, None)  # So that a hang's limit is not spent on imports
                return await try_once(worker, HANG_LIMITS if "hangs" in harm else limits, _misbehave, harm)
            for idle in list(worker._idle):
                worker._end(idle)
            python, process.COMMAND[0] = process.COMMAND[0], str(self.folder / "no python")
            try:
                return await try_once(worker, limits, function, *arguments)  # It fails before anything else runs.
            finally:
                process.COMMAND[0] = python

        Worker._try, embedder.PAUSE_AFTER_FAULT = harmed, 0.1


def _misbehave(harm: str | None) -> None:
    """Runs in the worker, in the job's place."""
    if harm is None:
        return
    if harm == "hangs mid-answer":
        os.write(int(sys.argv[1]), b"".join(job.framed("an answer"))[:-5])
    os.kill(os.getpid(), signal.SIGSTOP if harm.startswith("hangs") else signal.SIGKILL)
