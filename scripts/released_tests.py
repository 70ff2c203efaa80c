"""Runs Emma 0.1's own tests against today's code, and exits with 1 on a difference that is not accounted for.

    python -m scripts.released_tests [PYTEST_ARGUMENTS]

The tests come from git, into a scratch folder. `released_tests.toml` holds all that is done to them there, and why.
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "568cf02"
ACCOUNT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())

# Today's conftest keeps the daemon from the internet and from downloading models, neither of which 0.1 did.
TODAYS = ("emma", "profiles", "launchd", "tests/conftest.py", "tests/pictures.py")
NAMES_TEST = ROOT / "scripts" / "released_names.py"


def check_out(scratch: Path) -> None:
    wanted = ["tests", "docs", "pyproject.toml", "scripts/bench/scanner_samples.py"]
    archive = subprocess.run(["git", "archive", RELEASE, *wanted], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)


def adapt(scratch: Path) -> None:
    for edit in ACCOUNT["edit"]:
        path = scratch / "tests" / edit["file"]
        text = path.read_text()
        for old, new in edit["replace"]:
            if old not in text:
                sys.exit(f"{edit['file']} does not hold: {old}")
            text = text.replace(old, new)
        path.write_text(text)
    moved = ACCOUNT["moved"]
    old_names = re.compile(r"\b({})\b".format("|".join(map(re.escape, sorted(moved, key=len, reverse=True)))))
    for path in scratch.rglob("*.py"):
        path.write_text(old_names.sub(lambda found: moved[found[0]], path.read_text()))
    for name in TODAYS:
        (scratch / name).unlink(missing_ok=True)
        (scratch / name).symlink_to(ROOT / name)
    (scratch / "tests" / "test_names.py").write_text(NAMES_TEST.read_text())


def missing_from_changelog() -> list[str]:
    changelog = (ROOT / "CHANGELOG.md").read_text()
    return [edit["changelog"] for edit in ACCOUNT["edit"] if "why" not in edit and edit["changelog"] not in changelog]


def main() -> int:
    if missing := missing_from_changelog():
        sys.exit(f"CHANGELOG.md does not say: {missing}")
    left_out = [
        f"--deselect=tests/{name}" if "::" in name else f"--ignore=tests/{name}"
        for group in ACCOUNT["left_out"]
        for name in group["tests"]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        check_out(Path(scratch))
        adapt(Path(scratch))
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--show-capture=no", *left_out, *sys.argv[1:]]
        return int(subprocess.run(command, cwd=scratch).returncode != 0)


if __name__ == "__main__":
    sys.exit(main())
