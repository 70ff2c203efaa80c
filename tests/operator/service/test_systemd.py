import shutil
import subprocess
import sys

import psutil
import pytest

ANALYZE = shutil.which("systemd-analyze")


def test_the_real_daemon_runs_from_a_user_unit_that_is_reloaded_rolled_back_and_removed(linux):
    assert "log out" not in linux.service("install")
    first, working = linux.job()["pid"], linux.unit.read_text()
    assert linux.is_healthy()
    assert (linux.state / "enabled").exists()
    assert psutil.Process(first).environ()["EMMA_HOME"] == str(linux.home)

    linux.unit.write_text(working.replace("emma serve", "emma serve --replace"))
    linux.skip_waits_while(lambda: linux.job().get("exit"))
    message = linux.fails("reload")
    assert "--replace" in message.partition("It says:")[2]
    assert linux.unit.read_text() == working
    assert "Emma is running" in linux.service("status")
    assert not psutil.pid_exists(first)

    linux.service("uninstall")
    assert not linux.is_healthy()
    assert not (linux.state / "enabled").exists()
    assert list(linux.unit.parent.iterdir()) == []


def test_an_edited_unit_is_read_again_and_a_refused_linger_is_reported(linux):
    linux.use_stand_in()
    linux.set("no-linger")
    assert "loginctl enable-linger" in linux.service("install")
    linux.unit.write_text(linux.unit.read_text().replace(" -IS ", ' -IS -X "two words" '))
    linux.service("reload")
    assert psutil.Process(linux.job()["pid"]).cmdline()[:4] == [sys.executable, "-IS", "-X", "two words"]


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_itself_accepts_the_unit(linux, monkeypatch):
    python = linux.root / "50% of $HOME é" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(linux.root))
    linux.use_stand_in()
    linux.service("install")

    def complaints():
        result = subprocess.run([ANALYZE, "--user", "verify", linux.unit], capture_output=True, text=True)
        return [line for line in result.stderr.splitlines() if "emma.service" in line or result.returncode]

    assert complaints() == []
    python.unlink()
    assert complaints()
