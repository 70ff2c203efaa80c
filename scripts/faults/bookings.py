"""People who book things in a real Radicale and on a real MCP server, checked against what those servers hold."""

import asyncio
import random
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
from behaviours import Behaviour, purpose_of
from chats import Chats
from relay import Relay
from rig import Rig, Tally, eventually
from surfaces import Answer, Person
from yarl import URL

from emma.app.selftest.model import Body, Reply, shown
from tests.features.outside import radicale_server
from tests.features.tools.calendar_server import Calendar

TOOLS = ("calendar", "desk__book")
ORDER = re.compile(r"Have (\w+) book (\w+)")
WRAPPED = re.compile(r"<(\w+)[^>\n]*>.*?</\1>", re.DOTALL)  # Shared passages come after the person's words.
DONE = re.compile(r"I added |I ran |^Done\.$")
INTERRUPTED = "I was interrupted"
CREDENTIAL = "/v1/tools/desk/credential"


def booking(otherwise: Behaviour) -> Behaviour:
    """Returns a model that also books what it is told to."""

    def behave(body: Body) -> Reply | str:
        if purpose_of(body) != "turn":
            return otherwise(body)
        question = next(message for message in reversed(body["messages"]) if message["role"] == "user")
        said = WRAPPED.sub("", shown({"messages": [question]})).strip()
        if not (order := ORDER.search(said.rpartition("\n")[2])):
            return "As you wish" if said.endswith("Yes.") else otherwise(body)
        if body["messages"][-1] is not question:
            return f"That is all for {order[2]}"
        when = {"action": "add", "start": "2040-03-20T16:00"} if order[1] == "calendar" else {}
        return Reply(calls=[(order[1], {"title": order[2], **when})])

    return behave


@dataclass
class Servers:
    new_account: Callable[[], radicale_server.Account]
    desk: Calendar
    relays: dict[str, Relay]  # By tool

    async def offer(self, rig: Rig, seconds: float = 30) -> None:
        """It is labelled open, as the calendars are, so that Telegram may use it."""
        url = f"http://{self.relays['desk__book'].host}/mcp"
        await rig.admin("tools.add", name="desk", url=url, credential="Authorization", label="open", timeout=seconds)
        await rig.admin("tools.grant", name="desk", roles=["member"])


@asynccontextmanager
async def open_servers(rig: Rig) -> AsyncIterator[Servers]:
    """Open them before the daemon starts, since it has to be told to trust the calendar's address."""
    with (
        tempfile.TemporaryDirectory() as folder,
        radicale_server.running(Path(folder)) as (host, new_account),
        Calendar().serving() as desk,
    ):
        async with Relay(URL(f"//{host}").port).serving() as first, Relay(URL(desk.url).port).serving() as second:
            rig.settings["EMMA_CALENDAR_HOSTS"] = first.host
            yield Servers(new_account, desk, dict(zip(TOOLS, (first, second), strict=True)))


@dataclass
class Booker:
    """One person, who sends again whatever a kill has cut off."""

    person: Person
    servers: Servers
    chats: Chats
    tally: Tally
    account: radicale_server.Account
    asks: bool  # Whether a booking waits for /confirm
    booked: dict[str, bool] = field(default_factory=dict)  # By title: whether Emma said that it was done
    cut_off: int = 0

    @classmethod
    async def begin(cls, person: Person, servers: Servers, chats: Chats, tally: Tally, *, asks: bool) -> "Booker":
        booker = cls(person, servers, chats, tally, await asyncio.to_thread(servers.new_account), asks)
        await booker.connect()
        for tool in () if asks else TOOLS:
            await person.turn("chat", f"/tools allow {tool}")
        return booker

    async def connect(self) -> None:
        for attempt in (self.connect_calendar, self.connect_desk):
            answer = await self._until_answered(attempt)
            self.tally.expect("a calendar or a tool server can be connected", answer.ok, answer)

    async def connect_calendar(self) -> Answer:
        login = {"user": self.account.user, "password": radicale_server.PASSWORD, "label": "open"}
        address = f"http://{self.servers.relays['calendar'].host}"
        return await self.person.form("tools/add_calendar", address=address, **login)

    async def connect_desk(self) -> Answer:
        return await self.person.call("PUT", CREDENTIAL, {"secret": "alice-token"})

    async def book(self, tool: str, surface: str, title: str) -> str:
        """Asks for a booking, confirms it twice if asked to, and returns the reply that tells how it went."""
        self.booked[title] = False
        reply = await self._say(surface, f"Have {tool} book {title}")
        if command := re.search(r"/confirm \d+", reply):
            cut_off = self.cut_off
            reply = await self._until_answered(partial(self._say, surface, command[0]))
            if self.cut_off > cut_off and "Nothing of yours" in reply:  # The try that was cut off has taken it.
                reply = INTERRUPTED
            again = await self._until_answered(partial(self._say, "chat", command[0]))
            self.tally.expect("a second confirmation finds nothing waiting", "Nothing of yours" in again, again)
        self.booked[title] = bool(DONE.search(reply))
        return reply

    async def use(self, name: str) -> None:
        """Books something where all servers are well, or now and then connects to them anew."""
        if random.random() < 0.1:
            await self._until_answered(partial(self.person.call, "DELETE", CREDENTIAL))
            await self.connect()
            return
        # Only a chat app's turn is redone after a kill, so that is where a booking without a question could repeat.
        surface = random.choice(("sessions", "telegram")) if self.asks else "telegram"
        if not self.asks:  # Emma asks all the same once a conversation has read a tool's answer.
            await self._say(surface, "/new")
        reply = await self.book(random.choice(TOOLS), surface, name)
        is_in_doubt = INTERRUPTED in reply
        self.tally.expect("a booking is made, unless a kill cuts it off", self.booked[name] or is_in_doubt, reply)

    def check_the_servers(self) -> None:
        held = Counter(re.findall(r"SUMMARY:(\w+)", self.account.text()) + self.servers.desk.booked)
        for title, is_done in self.booked.items():
            claim = "an acknowledged booking is made once" if is_done else "any other is made at most once"
            self.tally.expect(claim, held[title] in (1, is_done), (title, held[title]))

    async def _say(self, surface: str, words: str) -> str:
        if surface != "telegram":
            return (await self.person.turn(surface, words)).text
        replies = partial(self.chats.replies, self.person, surface)
        last = replies()[-1:]  # After a kill it may come again.
        await self.chats.send(self.person, surface, words)
        return replies()[-1] if await eventually(lambda: replies()[-1:] != last) else ""

    async def _until_answered(self, request: Callable[[], Awaitable[Any]]) -> Any:
        while True:
            try:
                return await request()
            except aiohttp.ClientError as error:
                self.cut_off += not isinstance(error, aiohttp.ClientConnectorError)
                await asyncio.sleep(0.05)
