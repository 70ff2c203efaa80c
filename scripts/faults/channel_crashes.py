"""Kill the daemon at random moments under Telegram and LINE traffic, then check it against the services' own record.

People chat, and set reminders in three ways: by command, through the model's tool, and by confirming a proposal. Every
message must be answered, in order and in its own chat; every effect must exist once; and LINE must show no reply twice
while its reply token can still tell.
"""

import argparse
import asyncio
import logging
import random
import re
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import aiohttp
from aiohttp import web

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path += [str(CHECKOUT), str(CHECKOUT / "scripts" / "bench")]

from harness import Emma, environment, scratch_emma  # noqa: E402

from emma.app.admin import open_admin  # noqa: E402
from emma.app.selftest.model import Reply, ScriptedModel, shown  # noqa: E402
from emma.channels.line.channel import REPLY_WINDOW  # noqa: E402
from tests.channels.fakes.line import FakeLine, signed  # noqa: E402
from tests.channels.fakes.telegram import FakeTelegram  # noqa: E402

PEOPLE = 8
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


async def live(settings: dict[str, str], http: aiohttp.ClientSession) -> asyncio.subprocess.Process:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    daemon = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "emma", "serve", env=environment(settings), cwd=CHECKOUT, **quiet
    )
    while daemon.returncode is None:
        with suppress(aiohttp.ClientError):
            async with http.get("/health"):
                return daemon
        await asyncio.sleep(0.02)
    raise SystemExit("The daemon did not start.")


async def storm(emma: Emma, settings: dict[str, str], talkers: list[Talker], kills: int) -> int:
    """Returns how many kills caught a message between its arrival and its reply."""
    model, stop, caught = ScriptedModel(), asyncio.Event(), 0
    model.behave = behave
    await model.runner.setup()
    await web.TCPSite(model.runner, "127.0.0.1", 0).start()
    model_url = f"http://127.0.0.1:{model.runner.addresses[0][1]}/v1"
    settings = {**emma.settings, **settings, "EMMA_MODEL_URL": model_url, "EMMA_MODEL_NAME": "scripted"}
    settings["EMMA_MODEL_CONTEXT"] = "1000000"  # No summaries: this model only repeats marks.
    async with aiohttp.ClientSession(
        f"http://127.0.0.1:{emma.ports['EMMA_PUBLIC_PORT']}", raise_for_status=True
    ) as http:
        traffic = asyncio.gather(*(talker.talk(http, stop) for talker in talkers))
        for number in range(kills + 1):
            daemon = await live(settings, http)
            try:
                if number < kills:
                    await asyncio.sleep(random.uniform(0, 1))
                    caught += any(talker.unanswered for talker in talkers)
                    model.requests.clear()
                    continue
                stop.set()
                await asyncio.wait_for(traffic, 60)
                deadline = time.monotonic() + 60
                while any(talker.unanswered for talker in talkers) and time.monotonic() < deadline:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
                await asyncio.sleep(1)  # For a repeat to show
            finally:
                daemon.kill()
                await daemon.wait()
    await model.runner.cleanup()
    return caught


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    kills = parser.parse_args().kills
    logging.getLogger("aiohttp.server").disabled = True  # Every kill cuts off the requests under way.
    with (
        scratch_emma() as emma,
        FakeTelegram(strict=False, rate_limits=False) as telegram,
        FakeLine(strict=False) as line,
    ):
        line.quota = 1_000_000
        fakes = {"telegram": telegram, "line": line}
        talkers = [Talker(channel, number, fake) for channel, fake in fakes.items() for number in range(PEOPLE)]
        by_subject = {talker.subject: talker for talker in talkers}
        telegram.on_shown = line.on_shown = lambda message: by_subject[str(message["to"])].hear(message["text"])
        ids = emma.cli("people", "add", *(f"person{number}" for number in range(PEOPLE))).split()
        with emma.serve(), open_admin(emma.home) as admin:
            for talker in talkers:
                admin.call_by_name(
                    "people.bind", name=ids[talker.number], channel=talker.channel, subject=talker.subject
                )
        caught = asyncio.run(storm(emma, telegram.settings | line.settings, talkers, kills))
        faults = Counter({PREVENTABLE: 0, "broken requests": len(telegram.violations + line.violations)})
        for talker in talkers:
            faults.update(faults_in(talker, emma.home / "profiles" / ids[talker.number]))
    print(f"{kills} kills, {caught} of them with messages under way")
    print(f"{sum(len(talker.said) for talker in talkers)} messages")
    for name, count in sorted(faults.items()):
        print(f"{count:6}  {name}")
    sys.exit(any(count for name, count in faults.items() if name not in UNPREVENTABLE.values()))


if __name__ == "__main__":
    main()
