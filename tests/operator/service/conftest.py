"""A machine whose only service manager is a fake. The commands run in this process, and the daemon in its own."""

import json
import os
import plistlib
import shlex
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from typer.testing import CliRunner

from emma.app.selftest.world import free_ports
from emma.base.errors import SetupError
from emma.cli.service import app
from emma.operator.service import manager, service

FAKE = Path(__file__).with_name("fake_init.py")
PORT_SETTINGS = ("EMMA_API_PORT", "EMMA_OPENWEBUI_PORT", "EMMA_PUBLIC_PORT", "EMMA_CONSOLE_PORT")

# Starts in a moment, for tests that are about the service manager: serves /health on the ports it is given.
STAND_IN = """
import http.server, sys, threading
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
for port in sys.argv[1:]:
    threading.Thread(target=http.server.HTTPServer(("127.0.0.1", int(port)), Health).serve_forever).start()
"""


class Machine:
    def __init__(self, root, monkeypatch, programs):
        self.root, self.state = root, root / "init"
        self.home = root / "R&D <100%> 'data'"
        self.plist = root / "Library/LaunchAgents/local.emma.plist"
        self.unit = root / ".config/systemd/user/emma.service"
        self.skipped = 0  # Seconds of waiting that the clock jumped over
        self._hopeless = lambda: False
        self._monkeypatch = monkeypatch
        self._fake = [sys.executable, "-IS", str(FAKE), str(self.state)]
        self.state.mkdir()
        (root / "bin").mkdir()
        for program in programs:
            (root / "bin" / program).write_text(f'#!/bin/sh\nexec {shlex.join(self._fake)} {program} "$@"\n')
            (root / "bin" / program).chmod(0o755)
        ports = free_ports(len(PORT_SETTINGS))
        self.ports = ports[:3]
        for name in [name for name in os.environ if name.startswith(("EMMA_", "SAFETY_", "XDG_"))]:
            monkeypatch.delenv(name)
        folders = {"PATH": root / "bin", "HOME": root, "EMMA_HOME": self.home}
        for name, value in (folders | dict(zip(PORT_SETTINGS, ports, strict=True))).items():
            monkeypatch.setenv(name, str(value))
        clock = SimpleNamespace(monotonic=lambda: time.monotonic() + self.skipped, sleep=self._sleep)
        monkeypatch.setattr(manager, "time", clock)

    def service(self, *arguments, exit_code=0):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    def fails(self, *arguments):
        with pytest.raises(SetupError) as raised:
            self.service(*arguments)
        return raised.value.message

    def skip_waits_while(self, hopeless):
        self._hopeless = hopeless

    def use_stand_in(self):
        (self.root / "stand_in.py").write_text(STAND_IN)
        arguments = [sys.executable, "-IS", str(self.root / "stand_in.py"), *map(str, self.ports)]
        self._monkeypatch.setattr(
            service, "default_definition", lambda home: manager.Definition(arguments, {"EMMA_HOME": str(home)})
        )
        return arguments

    def edit_plist(self, **changes):
        self.plist.write_bytes(plistlib.dumps(plistlib.loads(self.plist.read_bytes()) | changes))

    def set(self, condition, text=""):
        (self.state / condition).write_text(text)

    def job(self):
        try:
            return json.loads((self.state / "job.json").read_text())
        except FileNotFoundError:
            return {}

    def calls(self):
        return (self.state / "calls").read_text().splitlines()

    def is_healthy(self):
        try:
            urls = (f"http://127.0.0.1:{port}/health" for port in self.ports)
            return all(httpx.get(url, trust_env=False, verify=False).is_success for url in urls)
        except httpx.TransportError:
            return False

    def halt(self):
        subprocess.run([*self._fake, "halt"], check=True)

    def _sleep(self, seconds):
        if self._hopeless():
            self.skipped += 10
        else:
            time.sleep(seconds / 5)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = []

    def make(*programs):
        made.append(Machine(tmp_path, monkeypatch, programs))
        return made[-1]

    yield make
    for each in made:
        each.halt()


@pytest.fixture
def mac(machine):
    return machine("launchctl")


@pytest.fixture
def linux(machine):
    return machine("systemctl", "loginctl")


@pytest.fixture
def installed(mac):
    """A Mac on which the stand-in runs as the service."""
    mac.arguments = mac.use_stand_in()
    mac.service("install")
    return mac
