"""A launchd agent. It is always booted out and bootstrapped, because `kickstart` would rerun the old definition."""

import os
import plistlib
import re
from pathlib import Path
from xml.parsers.expat import ExpatError

import msgspec

from emma.base.errors import SetupError
from emma.operator.service.manager import STOP_WAIT, Definition, Job, call, failure, from_template, polling

LABEL = "local.emma"
BOOTSTRAP_WAIT = 20

# launchctl's exit codes
NOT_LOADED = 3
BUSY = (5, 36, 37)  # 5 also stands for a bad plist, so only time tells the two apart
NOT_FOUND = 113
NO_DOMAIN = (112, 125)


class _Plist(msgspec.Struct, rename="pascal"):
    label: str
    program_arguments: list[str]
    environment_variables: dict[str, str] = {}
    limit_load_to_session_type: str | list[str] = "Aqua"


class Launchd:
    name = "launchd"

    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
        self._desktop, self._background = f"gui/{os.getuid()}", f"user/{os.getuid()}"

    def render(self, definition: Definition) -> bytes:
        headless = call("launchctl", "print", f"{self._desktop}/{LABEL}").returncode in NO_DOMAIN
        return from_template(
            self.path.name, arguments=definition.arguments, environment=definition.environment, headless=headless
        )

    def parse(self, content: bytes) -> Definition:
        plist = self._decode(content)
        return Definition(plist.program_arguments, plist.environment_variables)

    def job(self) -> Job | None:
        return next(map(_read_job, self._loaded().values()), None)

    def stop(self) -> None:
        for target in self._loaded():
            # The label matters: without one, bootout would remove the whole domain.
            if (result := call("launchctl", "bootout", target)).returncode not in (0, NOT_LOADED, *BUSY):
                raise failure(result)
        # bootout returns before the job has gone.
        if all(self._loaded() for _ in polling(STOP_WAIT)):
            raise SetupError(f"launchd still lists {LABEL} {STOP_WAIT} s after it was booted out.")

    def start(self) -> None:
        headless = self._decode(self.path.read_bytes()).limit_load_to_session_type == "Background"
        domain = self._background if headless else self._desktop
        # Being disabled outlasts bootout, and even a restart of the machine.
        if (result := call("launchctl", "enable", f"{domain}/{LABEL}")).returncode in NO_DOMAIN:
            raise SetupError("Nobody is logged in at this Mac's screen. Log in, or run `emma service install` again.")
        for _ in polling(BOOTSTRAP_WAIT):
            if (result := call("launchctl", "bootstrap", domain, str(self.path))).returncode not in BUSY:
                break
        if result.returncode:
            raise failure(result)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def outlast_logout(self) -> str | None:
        return "launchd starts Emma when you log in. Turn on automatic login to have it back after a power cut."

    def _decode(self, content: bytes) -> _Plist:
        try:
            plist = msgspec.convert(plistlib.loads(content), _Plist)
        except (ExpatError, ValueError, IndexError, msgspec.ValidationError) as error:
            raise SetupError(f"{self.path} is not a valid job: {error}.") from None
        if plist.label != LABEL:
            raise SetupError(f"The Label in {self.path} must stay {LABEL}.")
        return plist

    def _loaded(self) -> dict[str, str]:
        """Returns launchd's report on the job, by target, for each domain that has it."""
        reports = {}
        for target in (f"{self._desktop}/{LABEL}", f"{self._background}/{LABEL}"):
            result = call("launchctl", "print", target)
            if result.returncode == 0:
                reports[target] = result.stdout
            elif result.returncode not in (NOT_FOUND, *NO_DOMAIN):
                raise failure(result)
        return reports


def _read_job(report: str) -> Job:
    """Parses launchd's report, whose format may change. Only keys one tab deep count: nested blocks repeat them."""
    keys = dict(re.findall(r"^\t([^\t\n]+?) = (.*)$", report, re.MULTILINE))
    block = re.search(r"^\targuments = \{\n((?:\t\t.*\n)*)\t\}$", report, re.MULTILINE)
    pid = keys.get("pid", "")
    return Job(
        pid=int(pid) if pid.isdecimal() else None,
        arguments=[line.removeprefix("\t\t") for line in block[1].splitlines()] if block else [],
        failed=bool(re.match("[1-9]", keys.get("last exit code", ""))),
    )
