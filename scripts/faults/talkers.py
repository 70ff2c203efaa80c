"""The kill run's traffic on Telegram and LINE, checked against the services' own record.

People chat, and set reminders in three ways: by command, through the model's tool, and by confirming a proposal. Every
message must be answered, in order and in its own chat; every effect must exist once; and LINE must show no reply twice
while its reply token can still tell.
"""

import asyncio
import random
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import aiohttp

from emma.app.selftest.model import Reply, shown
from emma.channels.line.channel import REPLY_WINDOW
from tests.channels.fakes.line import FakeLine, signed
from tests.channels.fakes.telegram import FakeTelegram

MAX_UNANSWERED = 3
PREVENTABLE = f"replies repeated on LINE within {REPLY_WINDOW} s of the message"
UNPREVENTABLE = {"telegram": "replies repeated on Telegram", "line": "replies repeated on LINE later than that"}
# Each message carries a mark, which its reply repeats and which must end up in exactly one of these rows.
MARK = re.compile(r"(?:chat|command|tool|offer|confirm)[a-z]+\dx\d+z")
EFFECTS = "SELECT text FROM reminders UNION ALL SELECT text FROM messages WHERE role = 'user' AND text NOT LIKE 'tool%'"


def behave(body: dict) -> Reply:
    question = next(message for message in reversed(body["messages"]) if message["role"] == "user")
    mark = MARK.findall(shown({"messages": [question]}))[-1]
    if mark.startswith("tool") and body["messages"][-1]["role"] == "user":
        return Reply(calls=[("remind", {"when": "in 9h", "text": mark})])
    if mark.startswith("offer") and body["messages"][-1]["role"] == "user":
        return Reply(calls=[("remind", {"when": "in 9h", "text": mark.replace("offer", "confirm"), "ask": True})])
    return Reply(mark, pause=random.uniform(0, 0.02))


class Talker:
    """One person on one channel."""

    def __init__(self, channel: str, number: int, fake: FakeTelegram | FakeLine) -> None:
        self.channel, self.number, self.fake = channel, number, fake
        self.subject = str(7_000_000 + number) if channel == "telegram" else f"U{number:032x}"
        self.said: list[str] = []  # Each is delivered until Emma acknowledges it, and never again.
        self.replies: list[str] = []
        self.repeats: Counter[str] = Counter()
        self._said_at: dict[str, float] = {}
        self._offers: list[tuple[str, str]] = []

    def hear(self, text: str) -> None:
        marks = MARK.findall(text) or [text]
        if text == "Done.":  # A confirmation that was redone after its action had finished
            due = [mark for mark in self.said if mark not in self.replies][:1] + self.replies[-1:]
            marks = [mark for mark in due if mark.startswith("confirm")] or marks
        if marks[0] not in self.replies and (command := re.search(r"/confirm \w+", text)):
            self._offers.append((marks[-1], command[0]))
        if marks[0] in self.replies:
            late = time.time() - self._said_at.get(marks[0], time.time()) > REPLY_WINDOW
            self.repeats[UNPREVENTABLE[self.channel] if late or self.channel == "telegram" else PREVENTABLE] += 1
        self.replies.append(marks[0])

    @property
    def unanswered(self) -> set[str]:
        return set(self.said) - set(self.replies)

    async def talk(self, http: aiohttp.ClientSession, stop: asyncio.Event) -> None:
        while not stop.is_set():
            await asyncio.sleep(random.uniform(0, 0.04))
            if len(self.unanswered) < MAX_UNANSWERED:
                mark, text = self._offers.pop() if self._offers else self._something_new()
                self.said.append(mark)
                self._said_at[mark] = time.time()
                await self._send(http, text)

    def _something_new(self) -> tuple[str, str]:
        kind = random.choice(["chat", "command", "tool", "offer"])
        mark = f"{kind}{self.channel}{self.number}x{len(self.said)}z"
        return mark, f"/reminders add in 9h {mark}" if kind == "command" else mark

    async def _send(self, http: aiohttp.ClientSession, text: str) -> None:
        if isinstance(self.fake, FakeTelegram):
            # Telegram forgets an update once a poll has confirmed it.
            return await asyncio.to_thread(self.fake.say, self.subject, text)
        body, headers = signed([self.fake.text(self.subject, text)])
        while True:
            with suppress(aiohttp.ClientError):
                async with http.post("/line/webhook", data=body, headers=headers):
                    return None
            await asyncio.sleep(0.05)


def faults_in(talker: Talker, home: Path) -> Counter[str]:
    faults = Counter({"lost": len(talker.unanswered)})
    for reply in set(talker.replies) - set(talker.said):
        faults[f"unexpected reply: {reply}"] += 1
    faults["chats out of order"] = int(list(dict.fromkeys(talker.replies)) != talker.said)
    faults.update(talker.repeats)
    with closing(sqlite3.connect(home / "state.db")) as state:
        faults["damaged homes"] = int(state.execute("PRAGMA integrity_check").fetchone() != ("ok",))
        stored = Counter(mark for (text,) in state.execute(EFFECTS) for mark in MARK.findall(text))
    faults["effects missing"] = sum(stored[mark] == 0 for mark in talker.said)
    faults["effects repeated"] = sum(stored[mark] > 1 for mark in talker.said)
    return faults
