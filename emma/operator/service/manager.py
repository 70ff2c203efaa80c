"""What a rollout needs from a service manager, and the plumbing that launchd and systemd share."""

import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import jinja2

from emma.base.errors import SetupError
from emma.base.paths import shipped

# launchd caps an agent's exit time-out at 60 s, and takes a few more to unload it.
STOP_WAIT = 75
POLL_PAUSE = 0.25


@dataclass(frozen=True)
class Definition:
    """What a plist or a unit file says to run."""

    arguments: Sequence[str]
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Job:
    """What the manager has loaded, which need not be what the file says."""

    pid: int | None
    arguments: Sequence[str]
    failed: bool  # Its last run ended with an error
    separator: str = "\n"  # Between arguments in the manager's report

    def follows(self, definition: Definition) -> bool:
        return self.separator.join(self.arguments) == self.separator.join(definition.arguments)


class Manager(Protocol):
    name: str
    path: Path  # Of the definition

    def render(self, definition: Definition) -> bytes: ...

    def parse(self, content: bytes) -> Definition: ...

    def job(self) -> Job | None: ...

    def stop(self) -> None:
        """Returns once the process is gone and the job is out of the way. Having nothing to stop is fine."""

    def start(self) -> None:
        """Loads the file as it is now."""

    def remove(self) -> None:
        """Deletes the file of a stopped job, with whatever would start it again."""

    def outlast_logout(self) -> str | None:
        """Arranges for the service to run with nobody logged in, or says what the operator has to do."""


def from_template(name: str, **values: object) -> bytes:
    source = (shipped("launchd") / name).read_text()
    templates = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    return templates.from_string(source).render(values).encode()


def polling(seconds: float) -> Iterator[None]:
    """Yields at once, then after each pause. The last time is never before `seconds` have passed."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(POLL_PAUSE)
        yield


def call(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=STOP_WAIT)
    except subprocess.TimeoutExpired:
        raise SetupError(f"`{' '.join(command)}` did not return within {STOP_WAIT} s.") from None


def failure(result: subprocess.CompletedProcess[str]) -> SetupError:
    said = " ".join(result.stderr.split()).rstrip(".")
    return SetupError(f"`{' '.join(result.args)}` exited with {result.returncode}: {said}.")


def require(*command: str) -> str:
    if (result := call(*command)).returncode:
        raise failure(result)
    return result.stdout
