"""Checks that the pinned dependencies install with no compiler on every Mac that Emma supports.

    python scripts/macos_wheels.py

It asks the package index, through uv, and needs no Mac. It exits with 1 if a wheel is missing or a pin does not fit.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
PURE_SOURCES = ["dkimpy"]  # Published only as source, all of it Python
DARWIN = {13: 22, 14: 23, 15: 24}  # Each macOS's kernel, which is all that a marker can ask about
# Python 3.14 is for Arm and macOS 14 or later: onnxruntime has no wheel for it on the others.
MACS = [
    (macos, machine, python)
    for macos in DARWIN
    for machine in ("arm64", "x86_64")
    for python in ("3.11", "3.12", "3.13", "3.14")
    if python != "3.14" or (machine == "arm64" and macos >= 14)
]


def that_apply(lines: list[str], macos: int, machine: str, python: str) -> list[str]:
    """Evaluates markers as pip would on that Mac. uv leaves the kernel's version empty for another platform."""
    environment = {
        "sys_platform": "darwin",
        "platform_system": "Darwin",
        "platform_machine": machine,
        "platform_release": f"{DARWIN[macos]}.0.0",
        "platform_version": f"Darwin Kernel Version {DARWIN[macos]}.0.0",
        "python_version": python,
    }
    markers = ((line.partition(";")[0].strip(), Requirement(line).marker) for line in lines)
    return [plain for plain, marker in markers if not marker or marker.evaluate(environment)]


def fault(macos: int, machine: str, python: str) -> str | None:
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = that_apply((ROOT / "constraints.txt").read_text().splitlines(), macos, machine, python)
    with tempfile.NamedTemporaryFile("w") as constraints:
        print(*pins, sep="\n", file=constraints, flush=True)
        command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate"]
        command += ["--constraint", constraints.name, "--python-version", python]
        command += ["--python-platform", f"{machine.replace('arm64', 'aarch64')}-apple-darwin"]
        command += ["--only-binary", ":all:", *(f"--no-binary={name}" for name in PURE_SOURCES)]
        result = subprocess.run(
            command,
            input="\n".join(that_apply(wanted, macos, machine, python)),
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"},
            capture_output=True,
            text=True,
        )
    if result.returncode:
        return result.stderr.strip()
    unpinned = sorted(set(result.stdout.split()) - set(pins))
    return f"Not in constraints.txt: {' '.join(unpinned)}" if unpinned else None


def main() -> None:
    faults = []
    for macos, machine, python in MACS:
        faults.append(fault(macos, machine, python))
        print(f"macOS {macos}  {machine:6}  Python {python}  {faults[-1] or 'ok'}", flush=True)
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
