import pytest

from tests.channels.email.post import PostOffice
from tests.helpers import eventually


@pytest.fixture(scope="session")
def office():
    with PostOffice() as office:
        yield office


@pytest.fixture
def post(office):
    with office.mailbox() as post:
        yield post


class Mails:
    """People's side of email."""

    def __init__(self, world, post):
        self.world, self.post, self.model = world, post, world.model
        self.alice, self.bob = world.add_person("Alice"), world.add_person("Bob")

    def letter(self, person, text, subject="Hello", **fields):
        return self.post.letter(person.subjects["email"], text, subject, **fields)

    def answer_to(self, mail):
        """The next mail that Emma sends. Bytes are delivered as they are, and a letter is signed first."""
        before = len(self.post.sent)
        self.post.deliver(mail if isinstance(mail, bytes) else self.post.office.signed(mail))
        return eventually(lambda: self.post.sent[before:])[0]

    def ask(self, person, text, subject="Hello", **fields):
        return self.answer_to(self.letter(person, text, subject, **fields))

    def refusal_of(self, raw):
        """The audited reason, having seen that the mail caused no turn and no answer."""
        totals = self.world.services.refusals.totals
        before, effects = totals.copy(), (len(self.model.requests), len(self.post.sent))
        self.post.deliver(raw)
        ((_, reason),) = eventually(lambda: totals.copy() - before)
        self.settle()
        assert (len(self.model.requests), len(self.post.sent)) == effects
        return reason

    def health(self):
        return next(row for row in self.world.admin("channels.health") if row["channel"] == "email")

    def settle(self):
        eventually(lambda: not ((health := self.health())["waiting"] or health["pending"]))


@pytest.fixture
def start_mails(post, start_world):
    return lambda **settings: Mails(start_world(**post.settings | settings), post)


@pytest.fixture
def mails(start_mails):
    return start_mails()
