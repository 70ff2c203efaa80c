"""The two worlds again, on the surfaces that need a peer: the native channels, MCP, outside tools and the own page."""

import re
from contextlib import ExitStack

import pytest

from emma.app.selftest.actions import ASKING, CHAT, ENDING, FACT, MAKING, QUESTION, USING, Action, model_calls, say
from emma.app.selftest.twins import SECRETS, twin_worlds
from tests.api.test_mcp_server import call
from tests.channels.email.post import PostOffice
from tests.channels.fakes.line import FakeLine, signed
from tests.channels.fakes.telegram import FakeTelegram
from tests.features.tools.calendar_server import Calendar
from tests.helpers import eventually
from tests.isolation.test_coverage import routes
from tests.web.visitors import Visitor

SPOKEN = [action for action in (*USING, *ENDING) if action.route == CHAT and not action.headers]


class Telegram:
    def __init__(self, stack):
        self.fake = stack.enter_context(FakeTelegram(rate_limits=False))

    def send(self, person, text):
        self.fake.say(person.subjects["telegram"], text)

    def shown(self, person):
        return self.fake.texts(person.subjects["telegram"])


class Line:
    def __init__(self, stack):
        self.fake = stack.enter_context(FakeLine())

    def send(self, person, text):
        body, headers = signed([self.fake.text(person.subjects["line"], text)])
        person.world.http.post(person.world.url("public") + "/line/webhook", content=body, headers=headers)

    def shown(self, person):
        return self.fake.texts(person.subjects["line"])


class Email:
    def __init__(self, stack):
        self.fake = stack.enter_context(stack.enter_context(PostOffice()).mailbox())

    def send(self, person, text):
        self.fake.deliver(self.fake.office.signed(self.fake.letter(person.subjects["email"], text)))

    def shown(self, person):
        return [[mail["Subject"], mail.text] for mail in self.fake.sent if person.subjects["email"] in mail.recipients]


@pytest.mark.parametrize("kind", [Telegram, Line, Email])
def test_the_native_channels(kind, tmp_path):
    with ExitStack() as stack:
        peers = [kind(stack), kind(stack)]
        twins = stack.enter_context(twin_worlds(tmp_path, *(peer.fake.settings for peer in peers)))
        peer_of = {side.world: peer for side, peer in zip(twins.sides, peers, strict=True)}

        def saying(action):
            def act(person):
                peer, (_, body) = peer_of[person.world], twins.prepare(person, action)
                before = len(peer.shown(person))
                peer.send(person, body["messages"][0]["content"])
                eventually(lambda: peer.shown(person)[before:])
                eventually(
                    lambda: not any(row["waiting"] or row["pending"] for row in person.world.admin("channels.health"))
                )
                person.world.await_summaries()
                return peer.shown(person)

            return act

        for action in MAKING:
            twins.alice_does(action)
        twins.in_private(saying(say(f"/remember {FACT}, said here")))
        assert SECRETS["Alice"] in str(twins.in_private(saying(say(QUESTION)))[-2:])
        # A sender's mail is answered only so many times an hour.
        spoken = [*SPOKEN[::3], model_calls("email_me", subject="Hi", text="{note}")] if kind is Email else SPOKEN
        for action in spoken:
            twins.in_both("Bob", saying(action), f"{action.tool or action.body} on {kind.__name__}")


def test_the_mcp_server(twins):
    assert SECRETS["Alice"] in str(twins.in_private(lambda alice: call(alice, "search", query="locker")))
    for tool, arguments in [("search", {"query": "locker"}), ("entities", {}), ("remember", {"text": "a locker"})] * 2:
        twins.in_both("Bob", lambda bob, t=tool, a=arguments: call(bob, t, **a).model_dump_json(), f"MCP's {tool}")


def test_outside_tools_and_running_a_job(twins):
    credential = "/v1/tools/calendar/credential"
    with Calendar().serving() as calendar:

        def add_server(person):
            person.world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization")
            person.world.admin("tools.grant", name="calendar", roles=["member"])

        twins.in_both("Bob", add_server, "set-up")
        assert twins.alice_does(Action(f"PUT {credential}", {"secret": "alice-token"})).is_success
        assert "wedding" in twins.alice_does(model_calls("calendar__today")).text
        twins.alice_does(model_calls("calendar__book", ("proposal", r"/confirm (\w+)"), title="{secret}"))
        trying = [model_calls("calendar__today"), say("/tools"), say("/confirm {proposal}"), Action("GET /v1/tools")]
        for action in (
            *trying,
            Action(f"DELETE {credential}"),
            Action(f"PUT {credential}", {"secret": "bob-token"}),
            *trying,
        ):
            twins.bob_does(action)
    assert twins.bob_does(Action("POST /api/jobs/{job}/run")).status_code == 404
    assert twins.alice_does(Action("POST /api/jobs/{job}/run")).is_success


def test_the_own_page(twins):
    def sign_in(person):
        link = re.search(r"/login/\w+", person.say("/login"))[0]
        visitors[person.name, person.world] = Visitor(person.world.url("public") + link)

    def visiting(method, page, **fields):
        def act(person):
            visitor = visitors[person.name, person.world]
            response = visitor.get(page, **fields) if method == "GET" else visitor.post(page, **fields)
            return response.status_code, response.text

        return act

    visitors = {}
    twins.in_private(sign_in)
    twins.in_both("Bob", sign_in, "signing in")
    assert SECRETS["Alice"] in twins.in_private(visiting("GET", "memories"))[1]
    for action in ASKING:
        twins.bob_does(action)
    pages = [
        (method, path.split("/", 3)[3]) for _, method, path in routes(twins.sides[0].world, "public") if "/me/" in path
    ]
    assert len(pages) > 20
    for method, page in pages:
        if page not in ("sign-out", "data/erase"):
            for made in ("memory", "promise", "session", "download", "job", "proposal"):
                fields = {"id": twins.made["Alice"][made], "label": "open", "q": "locker"}
                twins.in_both("Bob", visiting(method, page, **fields), f"{method} {page} with her {made}")
