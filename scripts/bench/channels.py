"""CPU per turn on Telegram and LINE, beside a chat completion on the same daemon in the same run.

A channel's turn includes receiving, the inbox, the outbox and the send. Chats start afresh every seven turns, so that
they carry three earlier exchanges on average, as each completion does.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from statistics import median

import aiohttp
from harness import BENCH, CHECKOUT, Server, run, scratch_emma, stub_model
from turns import PEOPLE, WORDS_ONLY, seed

sys.path.append(str(CHECKOUT))

from tests.channels.fakes.line import FakeLine, signed
from tests.channels.fakes.telegram import FakeTelegram

TURNS_A_CHAT = 7
TARGET = 2
SUBJECTS = {
    "telegram": [str(7_000_000 + number) for number in range(PEOPLE)],
    "line": [f"U{number:032x}" for number in range(PEOPLE)],
}


class Driver:
    """Runs on the fake's own loop, and waits for each reply before its chat's next message."""

    def __init__(self, name: str, fake: FakeTelegram | FakeLine, public_url: str, in_flight: int) -> None:
        self.name, self.fake, self._url, self._in_flight = name, fake, public_url, in_flight
        self._replies: dict[str, asyncio.Future[str]] = {}
        fake.on_shown = lambda message: self._replies.pop(str(message["to"])).set_result(message["text"])

    async def talk(self, texts: list[list[str]], expect: str) -> None:
        chats = iter(zip(SUBJECTS[self.name], texts, strict=True))

        async def talker(http: aiohttp.ClientSession) -> None:
            for subject, said in chats:
                for text in said:
                    self._replies[subject] = reply = asyncio.get_running_loop().create_future()
                    await self._send(http, subject, text)
                    if expect not in await asyncio.wait_for(reply, 60):
                        raise RuntimeError(f"{self.name} answered {reply.result()!r}")

        async with aiohttp.ClientSession(raise_for_status=True) as http:
            await asyncio.gather(*(talker(http) for _ in range(self._in_flight)))

    async def _send(self, http: aiohttp.ClientSession, subject: str, text: str) -> None:
        if isinstance(self.fake, FakeTelegram):
            self.fake.add([self.fake.update(message=self.fake.message(subject, text))])
        else:
            body, headers = signed([self.fake.text(subject, text)])
            async with http.post(f"{self._url}/line/webhook", data=body, headers=headers) as response:
                await response.read()


def channel_cpu_ms(driver: Driver, daemon: Server, topics: list[str], turns: int, rng: random.Random) -> float:
    spent, done = 0.0, 0
    while done < turns:
        driver.fake.run(driver.talk([["/new"]] * PEOPLE, "new conversation"))
        texts = [[" ".join(rng.choices(topics, k=40)) for _ in range(TURNS_A_CHAT)] for _ in range(PEOPLE)]
        before = daemon.cpu_seconds()
        driver.fake.run(driver.talk(texts, "train to the coast"))
        time.sleep(0.5)  # What is put off past the reply is still the turn's cost.
        spent, done = spent + daemon.cpu_seconds() - before, done + PEOPLE * TURNS_A_CHAT
    return spent / done * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="rounds for each surface (3)")
    parser.add_argument("--turns", type=int, default=500, help="turns in a round, at least (500)")
    parser.add_argument("--concurrency", type=int, default=8, help="turns in flight (8)")
    options, rng = parser.parse_args(), random.Random(1)
    with (
        scratch_emma() as emma,
        stub_model() as stub,
        FakeTelegram(strict=False, rate_limits=False) as telegram,
        FakeLine(strict=False) as line,
    ):
        emma.settings |= WORDS_ONLY  # Embedding would hide what the channel itself costs.
        seeded = seed(emma)
        with emma.serve(stub, **telegram.settings, **line.settings) as daemon:
            for channel, subjects in SUBJECTS.items():
                for number, subject in enumerate(subjects):
                    emma.cli("people", "bind", f"person{number}", channel, subject)
            public_url = f"http://127.0.0.1:{emma.ports['EMMA_PUBLIC_PORT']}"
            fakes = {"telegram": telegram, "line": line}
            drivers = [Driver(name, fake, public_url, options.concurrency) for name, fake in fakes.items()]
            load = [sys.executable, BENCH / "load.py", "--port", daemon.port, "--pid", daemon.pid]
            load += ["--keys", seeded.keys, "--turns", options.turns, "--concurrency", options.concurrency]
            cpu: dict[str, list[float]] = {"completion": [], "completion, streamed": [], "telegram": [], "line": []}
            for driver in drivers:
                channel_cpu_ms(driver, daemon, seeded.topics, 1, rng)  # Warms up, as the completions' driver does.
            print(f"pid {daemon.pid}", file=sys.stderr)
            for _ in range(options.rounds):
                cpu["completion"].append(json.loads(run(load))["cpu_ms"])
                cpu["completion, streamed"].append(json.loads(run([*load, "--stream"]))["cpu_ms"])
                for driver in drivers:
                    cpu[driver.name].append(channel_cpu_ms(driver, daemon, seeded.topics, options.turns, rng))
    ratios = {name: median(figures) / median(cpu["completion"]) for name, figures in cpu.items()}
    for name, figures in cpu.items():
        verdict = "" if name not in fakes else "met" if ratios[name] <= TARGET else "MISSED"
        print(f"{name:22}{median(figures):6.2f} ms{ratios[name]:7.2f} of a completion  {verdict}".rstrip())
    sys.exit(any(ratios[name] > TARGET for name in fakes))


if __name__ == "__main__":
    main()
