"""Telegram and LINE as the tests' fakes, and email through Dovecot, with one way to talk on all three."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rig import eventually
from surfaces import Person

from tests.channels.email.post import Post, PostOffice
from tests.channels.fakes.line import FakeLine, signed
from tests.channels.fakes.telegram import FakeTelegram

CHANNELS = ("telegram", "line", "email")

for server in ("aiohttp.server", "mail.log"):
    logging.getLogger(server).disabled = True  # Every kill cuts off the requests under way.


def account(person: Person, channel: str) -> str:
    number = person.number
    return {"telegram": str(7_000_000 + number), "line": f"U{number:032x}", "email": f"p{number}@example.com"}[channel]


@dataclass
class Chats:
    telegram: FakeTelegram
    line: FakeLine
    email: Post

    @property
    def settings(self) -> dict[str, str]:
        return self.telegram.settings | self.line.settings | self.email.settings | {"EMMA_EMAIL_MAX_PER_HOUR": "100000"}

    async def bind(self, people: list[Person]) -> None:
        for person in people:
            for channel in CHANNELS:
                await person.rig.admin("people.bind", name=person.id, channel=channel, subject=account(person, channel))

    async def send(self, person: Person, channel: str, text: str, **fields: object) -> int:
        """The status that LINE's webhook got. The other two keep a message until Emma has taken it."""
        sender = account(person, channel)
        if channel == "line":
            body, headers = signed([self.line.text(sender, text)])
            async with person.rig.http.post(
                f"{person.rig.url('public')}/line/webhook", data=body, headers=headers
            ) as r:
                return r.status
        if channel == "telegram":
            await asyncio.to_thread(self.telegram.say, sender, text, **fields)
        else:
            self.email.deliver(self.email.office.signed(self.email.letter(sender, text)))
        return 200

    def replies(self, person: Person, channel: str) -> list[str]:
        return getattr(self, channel).texts(account(person, channel))

    async def ask(self, person: Person, channel: str, text: str, **fields: object) -> str:
        """The next reply, or nothing if none comes."""
        before = len(self.replies(person, channel))
        await self.send(person, channel, text, **fields)
        await eventually(lambda: self.replies(person, channel)[before:])
        return "".join(self.replies(person, channel)[before:])


@contextmanager
def open_chats() -> Iterator[Chats]:
    with (
        FakeTelegram(strict=False, rate_limits=False) as telegram,
        FakeLine(strict=False) as line,
        PostOffice() as office,
        office.mailbox() as post,
    ):
        line.quota = 1_000_000
        yield Chats(telegram, line, post)
