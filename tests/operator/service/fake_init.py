"""Stands in for `launchctl`, `systemctl` and `loginctl`, and really runs the job.

    fake_init.py FOLDER launchctl bootstrap gui/501 PLIST

The state is files in FOLDER. `job.json` exists while a job is loaded, and is written by a keeper process that starts,
restarts and stops it. `calls` lists every command. A test makes a file to set up a condition:

    disabled       bootstrap is refused until `enable`
    headless       there is no gui domain
    busy           holds exit codes, which the next bootstraps give one by one
    stuck          bootout is accepted, and nothing happens
    stale          bootstrap runs the arguments that it loaded last, whatever the plist says
    garbled        `print` uses a format never seen before
    old-pid        `print` goes on showing the pid that this file holds
    no-linger      `loginctl enable-linger` is refused
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
JOB, LOADED, CLOSING = FOLDER / "job.json", FOLDER / "loaded.json", FOLDER / "closing"
UNLOAD_LAG = 0.2  # 3 to 5 s on a Mac
ERRORS = {
    3: "No such process",
    5: "Input/output error",
    37: "Operation already in progress",
    113: "Could not find specified service",
    119: "Service is disabled",
    125: "Domain does not support specified action",
}


def flag(name):
    return (FOLDER / name).exists()


def read(path):
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return None


def write(path, value):
    path.with_suffix(".new").write_text(json.dumps(value))
    path.with_suffix(".new").replace(path)


def fail(code, message=None):
    print(message or f"Failed: {code}: {ERRORS[code]}", file=sys.stderr)
    sys.exit(code)


def keeper():
    job = read(LOADED) | {"keeper": os.getpid(), "pid": None, "exit": None}
    resource.setrlimit(resource.RLIMIT_NOFILE, (job["files"], resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    environment = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(Path.home()), **job["environment"]}
    process, next_start = None, 0
    while not CLOSING.exists() and FOLDER.exists():
        if process and process.poll() is not None:
            process, job = None, job | {"pid": None, "exit": process.returncode}
            write(JOB, job)
        if not process and time.monotonic() >= next_start:
            next_start = time.monotonic() + job["throttle"]
            try:
                with Path(job["output"]).open("a") as output:
                    process = subprocess.Popen(
                        job["arguments"], env=environment, cwd="/", stdout=output, stderr=output, umask=job["umask"]
                    )
                job["pid"] = process.pid
            except OSError:
                job["exit"] = 78
            write(JOB, job)
        time.sleep(0.02)
    if process:
        process.terminate()
        try:
            process.wait(job["exit_timeout"])
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
    time.sleep(UNLOAD_LAG)
    CLOSING.unlink()
    JOB.unlink()


def spawn():
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen([sys.executable, "-IS", __file__, FOLDER, "keeper"], start_new_session=True, **quiet)
    while not JOB.exists():
        time.sleep(0.01)


def halt():
    if JOB.exists():
        CLOSING.touch()
    while JOB.exists():
        time.sleep(0.01)


def launchctl(verb, *arguments):
    target = next(word for word in arguments if not word.startswith("-"))
    if target.startswith("gui/") and flag("headless"):
        fail(125)
    job = read(JOB)
    listed = job and job["target"] == target
    if verb == "print":
        print(report(job) if listed else fail(113))
    elif verb == "enable":
        (FOLDER / "disabled").unlink(missing_ok=True)
    elif verb == "bootout":
        if target.count("/") < 2:
            fail(1, "The whole domain is gone.")
        if not listed:
            fail(3)
        if not flag("stuck"):
            CLOSING.touch()
    elif verb == "kickstart":
        halt() if listed else fail(113)
        spawn()
    elif verb == "bootstrap":
        bootstrap(target, Path(arguments[1]), job)
    else:
        fail(1, f"Unrecognized subcommand: {verb}")


def bootstrap(domain, path, job):
    if flag("busy") and (codes := (FOLDER / "busy").read_text().split()):
        (FOLDER / "busy").write_text(" ".join(codes[1:]))
        fail(int(codes[0]))
    if flag("disabled"):
        fail(119)
    import plistlib  # Slow to import, and `print` is called far more often

    plist = plistlib.loads(path.read_bytes())
    in_background = plist.get("LimitLoadToSessionType") == "Background"
    if job or path.stat().st_mode & 0o022 or in_background != domain.startswith("user/"):
        fail(5)
    if not flag("stale"):
        loaded = {
            "target": f"{domain}/{plist['Label']}",
            "arguments": plist["ProgramArguments"],
            "environment": plist.get("EnvironmentVariables", {}),
            "output": plist.get("StandardErrorPath", os.devnull),
            "files": plist.get("SoftResourceLimits", {}).get("NumberOfFiles", 256),
            "umask": plist.get("Umask", 0o022),
            "throttle": plist.get("ThrottleInterval", 10),
            "exit_timeout": min(plist.get("ExitTimeOut", 5), 60),
        }
        write(LOADED, loaded)
    spawn()


def report(job):
    if flag("garbled"):
        return json.dumps(job)
    if flag("old-pid"):
        job["pid"] = (FOLDER / "old-pid").read_text()
    state = "SIGTERMed" if CLOSING.exists() else "running" if job["pid"] else "spawn scheduled"
    lines = [
        f"state = {state}",
        *("endpoints = {", "\tstate = active", "\tpid = 1", "}"),
        *("arguments = {", *(f"\t{argument}" for argument in job["arguments"]), "}"),
        *("environment = {", *(f"\t{name} => {value}" for name, value in job["environment"].items()), "}"),
        f"exit timeout = {job['exit_timeout']}",
        *([f"pid = {job['pid']}"] if job["pid"] else []),
        f"last exit code = {'(never exited)' if job['exit'] is None else job['exit']}",
        *("resource coalition = {", "\tstate = active", "}"),
    ]
    return "\n".join([f"{job['target']} = {{", *(f"\t{line}" for line in lines), "}"])


def systemctl(scope, verb, *_):
    assert scope == "--user"
    unit, job, loaded = Path.home() / ".config/systemd/user/emma.service", read(JOB), read(LOADED)
    if verb == "daemon-reload":
        write(LOADED, read_unit(unit) if unit.exists() else None)
    elif verb == "show":
        argv = " ".join(loaded["arguments"]) if loaded else ""
        print(f"MainPID={(job and job['pid']) or 0}\nExecMainStatus={(job and job['exit']) or 0}")
        print(f"ExecStart={{ path={argv.split(' ')[0]} ; argv[]={argv} ; ignore_errors=no ; pid=0 }}" if argv else "")
        print(f"LoadState={'loaded' if loaded else 'not-found'}\nActiveState={'active' if job else 'inactive'}")
    elif not loaded:
        fail(5, "Unit emma.service not loaded.")
    elif verb == "enable":
        (FOLDER / "enabled").touch()
    elif verb == "disable":
        (FOLDER / "enabled").unlink()
    elif verb == "stop":
        halt()
    elif verb == "start" and not job:
        spawn()


def read_unit(unit):
    pairs = [line.replace("%%", "%").split("=", 1) for line in unit.read_text().splitlines() if "=" in line]
    keys = dict(pairs)
    return {
        "arguments": shlex.split(keys["ExecStart"]),
        "environment": dict(shlex.split(value)[0].split("=", 1) for key, value in pairs if key == "Environment"),
        "output": os.devnull,
        "files": int(keys.get("LimitNOFILE", 1024)),
        "umask": int(keys.get("UMask", "0022"), 8),
        "throttle": float(keys.get("RestartSec", 0.1)),
        "exit_timeout": float(keys.get("TimeoutStopSec", 90)),
    }


def loginctl(*_):
    if flag("no-linger"):
        fail(1, "Could not enable linger: Access denied")


if __name__ == "__main__":
    with (FOLDER / "calls").open("a") as calls:
        print(*sys.argv[2:], file=calls)
    programs = {program.__name__: program for program in (launchctl, systemctl, loginctl, keeper, halt)}
    programs[sys.argv[2]](*sys.argv[3:])
