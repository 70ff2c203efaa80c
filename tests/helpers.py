import subprocess
import time


def eventually(check, timeout=15):
    """The first true value of `check`, for what happens in the background."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def files_holding(folder, text):
    """A byte search, from another process's point of view: closing a live database here would drop its locks."""
    found = subprocess.run(["grep", "-rlaF", "-D", "skip", "--", text, folder], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.split()
