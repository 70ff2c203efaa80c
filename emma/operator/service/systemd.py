"""A systemd user unit."""

import os
import re
import shlex
import shutil
from pathlib import Path

from emma.base.errors import SetupError
from emma.operator.service.manager import Definition, Job, call, from_template, require

UNIT = "emma.service"
PROPERTIES = "LoadState,ActiveState,MainPID,ExecStart,ExecMainStatus"


class Systemd:
    name = "systemd"

    def __init__(self) -> None:
        self.path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / UNIT

    def render(self, definition: Definition) -> bytes:
        return from_template(
            UNIT,
            arguments=[_quoted(argument) for argument in definition.arguments],
            environment=[_quoted(f"{name}={value}") for name, value in definition.environment.items()],
        )

    def parse(self, content: bytes) -> Definition:
        try:
            text = content.decode().replace("\\\n", " ")
            arguments, assignments = _words(text, "ExecStart"), _words(text, "Environment")
        except ValueError as error:
            raise SetupError(f"{self.path} is not a valid unit: {error}.") from None
        return Definition(arguments, dict(assignment.partition("=")[::2] for assignment in assignments))

    def job(self) -> Job | None:
        report = _systemctl("show", UNIT, f"--property={PROPERTIES}")
        keys = dict(line.partition("=")[::2] for line in report.splitlines())
        pid = int(keys.get("MainPID") or 0)
        if not pid and (keys.get("LoadState") == "not-found" or keys.get("ActiveState") == "inactive"):
            return None
        argv = re.search(r"argv\[\]=(.*?) ; ignore_errors=", keys.get("ExecStart", ""))
        arguments = argv[1].split(" ") if argv else []
        return Job(pid or None, arguments, failed=keys.get("ExecMainStatus", "0") != "0", separator=" ")

    def stop(self) -> None:
        if self.job():
            _systemctl("stop", UNIT)

    def start(self) -> None:
        _systemctl("daemon-reload")
        _systemctl("enable", UNIT)
        _systemctl("start", UNIT)

    def remove(self) -> None:
        if self.path.exists():
            _systemctl("disable", UNIT)
            self.path.unlink()
        _systemctl("daemon-reload")

    def outlast_logout(self) -> str | None:
        if shutil.which("loginctl") and call("loginctl", "--no-ask-password", "enable-linger").returncode == 0:
            return None
        return "Emma stops when you log out. To keep it running, run `sudo loginctl enable-linger $USER`."


def _systemctl(*arguments: str) -> str:
    return require("systemctl", "--user", *arguments)


def _quoted(word: str) -> str:
    escaped = word.replace("%", "%%")
    if re.fullmatch(r"[\w%/=.-]+", word, re.ASCII):
        return escaped
    return '"' + re.sub(r'["\\]', r"\\\g<0>", escaped) + '"'


def _words(unit: str, key: str) -> list[str]:
    """Returns what the lines that set `key` hold, with the specifiers that a person is likely to type filled in."""
    specifiers = {"%%": "%", "%h": str(Path.home())}
    values = re.findall(rf"^[ \t]*{key}[ \t]*=(.*)$", unit, re.MULTILINE)
    return [re.sub("%[%h]", lambda found: specifiers[found[0]], word) for word in shlex.split(" ".join(values))]
