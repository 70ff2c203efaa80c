"""A real Radicale, and a calendar app's view of it."""

import itertools
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx

from emma.app.selftest.world import free_ports
from tests.helpers import eventually
from tests.web.visitors import Visitor

PASSWORD = "correct-horse-battery"
MAKE = """<c:mkcalendar xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"><d:set><d:prop>
<d:displayname>{}</d:displayname>
<c:supported-calendar-component-set><c:comp name="{}"/></c:supported-calendar-component-set>
</d:prop></d:set></c:mkcalendar>"""


def ics(*events, header=""):
    """Each event is its lines, with spaces or bars between them."""
    blocks = (["BEGIN:VEVENT", "DTSTAMP:20200101T000000Z", *event.split("|"), "END:VEVENT"] for event in events)
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Test//EN", *filter(None, header.split("|"))]
    return "\r\n".join([*lines, *itertools.chain(*blocks), "END:VCALENDAR", ""])


class Account:
    def __init__(self, server, user):
        self.server, self.user = server, user
        self.http = httpx.Client(base_url=f"{server}/{user}/", auth=(user, PASSWORD), trust_env=False, verify=False)
        self.make("home", "Home")

    def make(self, path, name, holding="VEVENT"):
        self.http.request("MKCALENDAR", f"{path}/", content=MAKE.format(name, holding)).raise_for_status()

    def put(self, uid, *events, calendar="home"):
        self.http.put(f"{calendar}/{uid}.ics", content=ics(*(f"UID:{uid}|{e}" for e in events))).raise_for_status()

    def text(self, calendar="home"):
        return self.http.get(f"{calendar}/").raise_for_status().text.replace("\r\n ", "")

    def connect(self, person, path="", **fields):
        login = {"address": self.server + path, "user": self.user, "password": PASSWORD, "label": "private"}
        return Visitor.by_chat(person).do("tools/add_calendar", **(login | fields))


@contextmanager
def running(folder):
    """Yields its host, and a function that makes a new account."""
    users = [f"user{number}" for number in range(100)]
    (folder / "users").write_text("".join(f"{user}:{PASSWORD}\n" for user in users))
    host = f"127.0.0.1:{free_ports(1)[0]}"
    options = {
        "server-hosts": host,
        "auth-type": "htpasswd",
        "auth-htpasswd-filename": folder / "users",
        "auth-htpasswd-encryption": "plain",
        "auth-delay": 0,
        "storage-filesystem-folder": folder / "collections",
        "logging-level": "critical",
    }
    command = [
        sys.executable,
        "-m",
        "radicale",
        "--config",
        "",
        *(f"--{key}={value}" for key, value in options.items()),
    ]

    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{host}/", trust_env=False, verify=False)

    with subprocess.Popen(command) as process:
        try:
            eventually(answers)
            yield host, lambda: Account(f"http://{host}", users.pop())
        finally:
            process.terminate()
