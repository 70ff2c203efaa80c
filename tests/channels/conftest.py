"""Emma connected to a fake Telegram and a fake LINE. No request leaves loopback."""

import pytest

from tests.channels.fakes.line import FakeLine, signed
from tests.channels.fakes.telegram import FakeTelegram
from tests.helpers import eventually


@pytest.fixture
def telegram():
    with FakeTelegram() as fake:
        yield fake
    assert not fake.violations


@pytest.fixture
def line():
    with FakeLine() as fake:
        yield fake
    assert not fake.violations


class Chats:
    """People's side of both services."""

    def __init__(self, world, telegram, line):
        self.world, self.telegram, self.line = world, telegram, line
        self.model = world.model
        self.alice, self.bob = world.add_person("Alice"), world.add_person("Bob")

    def post_to_line(self, *events):
        body, headers = signed(list(events))
        response = self.world.http.post(self.world.url("public") + "/line/webhook", content=body, headers=headers)
        assert response.status_code == 200, response.text

    def send(self, person, via, text, **fields):
        if via == "telegram":
            return self.telegram.say(person.subjects[via], text, **fields)
        self.post_to_line(event := self.line.text(person.subjects[via], text, **fields))
        return event

    def ask(self, person, via, text=None, **fields):
        """The next text that the service shows anyone."""
        fake = getattr(self, via)
        before = len(fake.sent)
        self.send(person, via, text, **fields)
        return eventually(lambda: fake.sent[before:])[0]["text"]

    def shown(self, person, via):
        return getattr(self, via).texts(person.subjects[via])

    def health(self, via):
        return next(row for row in self.world.admin("channels.health") if row["channel"] == via)

    def stopped(self, state):
        return eventually(lambda: [row for row in self.world.admin("channels.deliveries") if row["state"] == state])

    def settle(self):
        """Wait until all that was sent has been dealt with, so that silence means something."""
        eventually(lambda: not self.telegram.updates)
        eventually(lambda: not any(row["waiting"] or row["pending"] for row in self.world.admin("channels.health")))


@pytest.fixture
def start_chats(telegram, line, start_world):
    return lambda **settings: Chats(start_world(**telegram.settings, **line.settings, **settings), telegram, line)


@pytest.fixture
def chats(start_chats):
    return start_chats()


@pytest.fixture(params=["telegram", "line"])
def via(request):
    return request.param
