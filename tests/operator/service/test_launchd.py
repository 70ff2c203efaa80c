import fcntl
import json
import os
import plistlib
import socket
import subprocess
import sys

import dotenv
import psutil
import pytest

TARGET = f"gui/{os.getuid()}/local.emma"


def test_the_real_daemon_is_installed_reloaded_with_new_arguments_and_removed(mac, monkeypatch):
    monkeypatch.setenv("EMMA_MODEL_KEY", "only-in-this-shell")
    monkeypatch.setenv("SAFETY_MESSAGE", "Let's talk about # something else")
    assert "EMMA_MODEL_KEY" in mac.service("install")
    first = mac.job()["pid"]
    assert mac.is_healthy()
    saved = dotenv.dotenv_values(mac.home / "emma.env")
    assert saved["EMMA_MODEL_KEY"] == "only-in-this-shell"
    assert saved["SAFETY_MESSAGE"] == "Let's talk about # something else"
    assert not [value for value in saved.values() if len(value) > 5 and value in mac.plist.read_text()]

    edited = [sys.executable, "-X", "utf8", "-m", "emma", "serve"]
    mac.edit_plist(ProgramArguments=edited)
    assert "The loaded arguments are" in mac.service("status", exit_code=1)
    mac.service("reload")
    status = json.loads(mac.service("status", "--json"))
    assert status["ports"] == {str(port): True for port in mac.ports}
    assert psutil.Process(status["pid"]).cmdline() == edited
    assert not psutil.pid_exists(first)
    assert f"launchctl bootout {TARGET}" in mac.calls()
    assert not [call for call in mac.calls() if "kickstart" in call]

    mac.service("uninstall")
    assert not psutil.pid_exists(status["pid"])
    assert list(mac.plist.parent.iterdir()) == []
    assert (mac.home / "system.db").exists()
    assert "No service is installed" in mac.service("uninstall")


def test_the_plist_gives_time_to_drain_and_no_output_file_to_fill(installed):
    plist = plistlib.loads(installed.plist.read_bytes())
    assert 25 < plist["ExitTimeOut"] <= 60
    assert plist["StandardOutPath"] == plist["StandardErrorPath"] == os.devnull
    assert plist["EnvironmentVariables"] == {"EMMA_HOME": str(installed.home)}
    assert psutil.Process(installed.job()["pid"]).rlimit(psutil.RLIMIT_NOFILE)[0] > 256


def test_an_edit_that_kickstart_ignores_is_applied_by_reload_despite_launchds_races(installed):
    edited = [installed.arguments[0], "-B", *installed.arguments[1:]]
    installed.edit_plist(ProgramArguments=edited)
    subprocess.run(["launchctl", "kickstart", "-k", TARGET], check=True)
    assert installed.job()["arguments"] == installed.arguments
    installed.plist.chmod(0o666)
    installed.set("disabled")
    installed.set("busy", "37 5 5")
    installed.service("reload")
    assert installed.job()["arguments"] == edited
    assert installed.is_healthy()


def test_a_definition_that_exits_is_explained_and_rolled_back(installed):
    working = installed.plist.read_bytes()
    installed.edit_plist(ProgramArguments=[sys.executable, "-m", "no_such_module"])
    edited = installed.plist.read_bytes()
    installed.skip_waits_while(lambda: installed.job().get("exit"))
    message = installed.fails("reload")
    assert '"verify"' in message
    assert "No module named no_such_module" in message
    assert "running again" in message
    assert installed.is_healthy()
    assert installed.plist.read_bytes() == working
    assert installed.plist.with_suffix(".plist.replaced").read_bytes() == edited


def test_one_silent_port_fails_the_reload_after_at_least_30_seconds(installed):
    port = str(installed.ports[1])
    edited = [argument for argument in installed.arguments if argument != port]
    installed.edit_plist(ProgramArguments=edited)
    installed.skip_waits_while(lambda: installed.job().get("arguments") == edited and not installed.is_healthy())
    message = installed.fails("reload")
    assert port in message.partition("No answer on")[2]
    assert installed.skipped >= 30
    assert installed.is_healthy()


def test_a_daemon_that_takes_13_tries_to_answer_is_waited_for(installed):
    gate = installed.root / "gate"
    os.mkfifo(gate)
    installed.edit_plist(
        ProgramArguments=["/bin/sh", "-c", 'read line < "$0"; exec "$@"', str(gate), *installed.arguments]
    )
    tries = []

    def open_the_gate():
        if installed.job().get("arguments", [""])[0] == "/bin/sh":
            tries.append(1)
            installed.skipped += 1
            if len(tries) == 13:
                gate.write_text("\n")

    installed.skip_waits_while(open_the_gate)
    installed.service("reload")
    assert len(tries) >= 13
    assert installed.is_healthy()


@pytest.mark.parametrize(
    ("condition", "step", "reason"),
    [
        ("stuck", "stop", "still lists"),
        ("stale", "verify", "loaded arguments"),
        ("garbled", "verify", "not be read"),
        ("old-pid", "verify", "The old process"),
    ],
)
def test_success_is_not_claimed_when_launchd_does_not_show_it(installed, condition, step, reason):
    installed.edit_plist(ProgramArguments=[installed.arguments[0], "-B", *installed.arguments[1:]])
    installed.set(condition, str(installed.job()["pid"]))
    installed.skip_waits_while(lambda: not (installed.state / "closing").exists() and installed.is_healthy())
    message = installed.fails("reload")
    assert message.startswith(f'The step "{step}" failed')
    assert reason in message


def test_a_bootstrap_that_keeps_failing_is_reported_with_its_code_and_rolled_back(installed):
    installed.set("busy", "5 5 5 5")
    installed.skip_waits_while(lambda: not installed.job())
    message = installed.fails("reload")
    assert '"start"' in message
    assert "exited with 5" in message
    assert installed.skipped >= 15
    assert installed.is_healthy()


def test_a_faulty_edit_is_refused_before_the_running_daemon_is_touched(installed):
    pid, working = installed.job()["pid"], installed.plist.read_bytes()
    for edit, reason in [
        (lambda: installed.plist.write_bytes(working[:-30]), "not a valid job"),
        (lambda: installed.edit_plist(ProgramArguments="emma serve"), "ProgramArguments"),
        (lambda: installed.edit_plist(ProgramArguments=["emma", "serve"]), "absolute path"),
        (lambda: installed.edit_plist(Label="other"), "Label"),
        (lambda: installed.edit_plist(EnvironmentVariables={"EMMA_LINE_TOKEN": "t"}), "EMMA_LINE_TOKEN is a secret"),
        (lambda: dotenv.set_key(installed.home / "emma.env", "EMMA_API_PORT", "eighty"), "EMMA_API_PORT"),
    ]:
        edit()
        message = installed.fails("reload")
        assert '"check"' in message
        assert reason in message
        assert installed.job()["pid"] == pid
        assert installed.plist.read_bytes() == working


def test_a_program_that_holds_a_port_cannot_pass_for_the_service(mac):
    mac.use_stand_in()
    with socket.create_server(("127.0.0.1", mac.ports[2])):
        assert f"public port {mac.ports[2]} is in use" in mac.fails("install")
    assert not mac.plist.exists()
    mac.service("install")
    assert mac.is_healthy()


def test_a_failed_install_takes_back_the_settings_that_it_saved(installed, monkeypatch):
    settings = (installed.home / "emma.env").read_text()
    with socket.create_server(("127.0.0.1", 0)) as holder:
        monkeypatch.setenv("EMMA_API_PORT", str(holder.getsockname()[1]))
        assert "running again" in installed.fails("install")
    assert (installed.home / "emma.env").read_text() == settings
    # The ports that are checked are the service's, not this shell's.
    assert "does not see this shell's EMMA_API_PORT" in installed.service("reload")
    assert installed.is_healthy()


def test_a_mac_with_nobody_at_its_screen_gets_a_background_agent(installed):
    installed.halt()
    installed.set("headless")
    assert "Nobody is logged in" in installed.fails("reload")
    installed.service("install")
    assert installed.job()["target"] == f"user/{os.getuid()}/local.emma"
    (installed.state / "headless").unlink()
    installed.service("install")
    assert installed.job()["target"] == TARGET


def test_two_changes_cannot_run_at_once(installed):
    pid, folder = installed.job()["pid"], os.open(installed.plist.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "Another `emma service` command" in installed.fails("reload")
    os.close(folder)
    assert installed.job()["pid"] == pid


def test_without_a_service_the_commands_say_what_to_do(mac):
    assert "emma service install" in mac.fails("status")
    assert "emma service install" in mac.fails("reload")
    (mac.root / "bin" / "launchctl").unlink()
    assert "neither launchd nor systemd" in mac.fails("install")
