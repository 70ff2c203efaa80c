"""Sends chat turns to a server on loopback, and prints what each cost it as a line of JSON.

A turn has seven messages of 40 words, and counts only if the stub model's reply comes back.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import aiohttp
from harness import Server
from ordinary import with_details

WORDS = "plan trip dinner school invoice garden meeting train recipe birthday budget dentist report tomorrow".split()  # noqa: SIM905
SETTLING_SECONDS = 0.5  # What a server puts off until after its reply is still part of the turn.


class Load:
    def __init__(self, options: argparse.Namespace, http: aiohttp.ClientSession) -> None:
        self.waits: list[float] = []
        self.failures: list[str] = []
        self._options, self._http = options, http
        self._keys = options.keys.read_text().split() if options.keys else [options.key]
        self._random = random.Random(options.seed)

    async def send(self, count: int) -> None:
        turns = iter(range(count))
        await asyncio.gather(*(self._take_from(turns) for _ in range(self._options.concurrency)))

    async def _take_from(self, turns: Iterator[int]) -> None:
        for _ in turns:
            began = time.perf_counter()
            headers = {"Authorization": f"Bearer {self._random.choice(self._keys)}"}
            async with self._http.post("/v1/chat/completions", json=self._request(), headers=headers) as response:
                body = await response.text()
            self.waits.append(time.perf_counter() - began)
            if not (response.status == 200 and self._options.expect in self._reply_in(body)):
                self.failures.append(f"{response.status} {body[:200]}")

    def _request(self) -> dict:
        roles = [*["user", "assistant"] * self._options.history, "user"]
        texts = [" ".join(self._random.choices(WORDS, k=40)) for _ in roles]
        if self._options.details:
            texts = [with_details(text, self._random.randrange(1000)) for text in texts]
        messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
        return {"model": self._options.model, "messages": messages, "stream": self._options.stream}

    def _reply_in(self, body: str) -> str:
        if not self._options.stream:
            return json.loads(body)["choices"][0]["message"]["content"] or ""
        events = (json.loads(line.removeprefix("data: ")) for line in body.splitlines() if line.startswith("data: {"))
        return "".join(choice["delta"].get("content") or "" for event in events for choice in event.get("choices", ()))


async def measure(options: argparse.Namespace) -> dict:
    server = Server(options.pid, options.port)
    async with aiohttp.ClientSession(server.url, connector=aiohttp.TCPConnector(limit=0)) as http:
        load = Load(options, http)
        await load.send(max(3, options.turns // 10))  # To warm up
        load.waits.clear()
        cpu_before, began = server.cpu_seconds(), time.perf_counter()
        await load.send(options.turns)
        seconds = time.perf_counter() - began
        await asyncio.sleep(SETTLING_SECONDS)
        cpu = server.cpu_seconds() - cpu_before
    waits = sorted(load.waits)
    return {
        "cpu_ms": round(1000 * cpu / options.turns, 2),
        "turns_per_s": round(options.turns / seconds, 1),
        "p50_ms": round(1000 * waits[len(waits) // 2], 1),
        "p99_ms": round(1000 * waits[len(waits) * 99 // 100], 1),
        "rss_mb": round(server.rss_mb()),
        "failed": len(load.failures),
    } | ({"first_failure": load.failures[0]} if load.failures else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--pid", type=int, required=True, help="of the server; its children count too")
    parser.add_argument("--key", default="none")
    parser.add_argument("--keys", type=Path, help="a file of keys, of which each turn takes one at random")
    parser.add_argument("--model", default="emma")
    parser.add_argument("--turns", type=int, default=500)
    parser.add_argument("--concurrency", type=int, default=8, help="turns in flight")
    parser.add_argument("--history", type=int, default=3, help="earlier exchanges in each request")
    parser.add_argument("--stream", action="store_true")
    parser.add_argument("--details", action="store_true", help="put phone numbers and the like in the messages")
    parser.add_argument("--expect", default="train to the coast", help="what each reply has to hold")
    parser.add_argument("--seed", type=int)
    result = asyncio.run(measure(parser.parse_args()))
    print(json.dumps(result))
    sys.exit(bool(result["failed"]))


if __name__ == "__main__":
    main()
