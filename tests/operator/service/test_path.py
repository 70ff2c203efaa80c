"""The service finds the programs that its installer's shell found."""

import os
import shutil

import psutil
import pytest


@pytest.mark.parametrize("kind", ["mac", "linux"])
def test_the_running_service_finds_a_tool_servers_program(kind, request, monkeypatch):
    machine = request.getfixturevalue(kind)
    (folder := machine.root / "node 100% & co" / "bin").mkdir(parents=True)
    (folder / "npx").touch(mode=0o755)
    monkeypatch.setenv("PATH", f".:{folder}::node_modules/.bin:{os.environ['PATH']}:{folder}")
    machine.service("install")
    path = psutil.Process(machine.job()["pid"]).environ()["PATH"]
    assert shutil.which("npx", path=path) == str(folder / "npx")
    assert path.split(":") == [str(folder), str(machine.root / "bin"), "/usr/bin", "/bin", "/usr/sbin", "/sbin"]


def test_reload_says_when_an_earlier_definition_has_no_path(installed):
    assert "has no PATH" in installed.service("reload")
    installed.edit_plist(EnvironmentVariables={"EMMA_HOME": str(installed.home), "PATH": "/usr/bin"})
    assert "has no PATH" not in installed.service("reload")
