import subprocess
import time
from datetime import UTC, datetime, timedelta

import freezegun

# By default it spares code that runs on threads, which is where the daemon is.
freezegun.configure(default_ignore_list=["_pytest", "pytest_timeout"])


def later(**delta):
    """Within this, the clock is ahead for the test and for the daemon."""
    return freezegun.freeze_time(datetime.now(UTC) + timedelta(**delta), tick=True, real_asyncio=True)


def eventually(check, timeout=60):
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


def transcript(person, session_id=None):
    """The texts of a session's messages, by default of the person's latest."""
    session_id = session_id or person.request("GET", "/api/sessions").json()["data"][0]["id"]
    messages = person.request("GET", f"/api/sessions/{session_id}/messages").json()["data"]
    return [message["content"] for message in messages]
