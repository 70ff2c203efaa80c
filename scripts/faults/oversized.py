"""Oversized and deeply nested input, to a daemon whose memory is capped. Each must be refused quickly and clearly."""

import argparse
import asyncio
import io
import json
import random
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path

import aiohttp
import psutil
from chats import open_chats
from rig import Tally, scratch_rig
from surfaces import CHAT, Answer, Person
from tampering import cap_memory

from emma.api.bodies import MAX_BODY_BYTES, MAX_JSON_VALUES

MOST_CPU_SECONDS = 1
ROOM = MAX_BODY_BYTES - 1000

UNREAD = ("one byte too many", "a gigabyte of no stated length", "a long address", "a long header")

# Each route, with a body whose %b takes the hostile value.
ROUTES = [
    (CHAT, b'{"messages": %b}'),
    (CHAT, b'{"messages": [{"role": "user", "content": %b}]}'),
    (CHAT, b'{"messages": [{"role": "user", "content": "Hi"}], "tools": %b}'),
    ("/v1/responses", b'{"input": %b}'),
    ("/v1/responses", b'{"input": [{"role": "user", "content": %b}]}'),
    ("/v1/runs", b'{"input": %b}'),
    ("/v1/runs", b'{"input": "Hi", "conversation_history": %b}'),
    ("/api/sessions", b'{"title": %b}'),
    ("/api/sessions/main/chat", b'{"message": %b}'),
    ("/chat", b'{"prompt": %b}'),
    ("/chat", b'{"prompt": "Hi", "system_prompt": %b}'),
    ("/v1/responses", b'{"input": "Hi", "instructions": %b}'),
    ("/v1/runs", b'{"input": "Hi", "instructions": %b}'),
    ("/api/sessions", b'{"system_prompt": %b}'),
    ("/api/sessions/main/chat", b'{"message": "Hi", "system_message": %b}'),
    ("/v1/memories", b'{"text": %b}'),
    ("/v1/segments", b'{"session_id": "a", "segments": %b}'),
    ("/v1/entities", b'{"type": "a", "name": %b}'),
    ("/v1/downloads", b'{"filename": "a.txt", "text": %b}'),
    ("/api/jobs", b'{"name": "a", "schedule": %b}'),
    ("/api/jobs", b'{"name": "a", "schedule": "1h", "skills": %b}'),
    ("/v1/spaces", b'{"name": %b}'),
    ("/v1/spaces/club/notes", b'{"text": %b}'),
    ("/v1/spaces/club/documents", b'{"name": "a.txt", "text": %b}'),
    ("/v1/spaces/club/lists/shopping", b'{"items": %b}'),
    (CHAT, b'{"messages": [{"role": "user", "content": [{"type": "file", "file": {"file_data": %b}}]}]}'),
    ("/mcp", b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": %b}'),
]


def peak_mb(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1000


def values() -> Iterator[tuple[str, bytes]]:
    yield "deep lists", b"[" * (ROOM // 2) + b"]" * (ROOM // 2)
    yield "deep objects", b'{"a":' * (ROOM // 6) + b"1" + b"}" * (ROOM // 6)
    yield "a long text", b'"%b"' % (b"a " * (ROOM // 2))
    yield "a long number", b"9" * ROOM
    yield "many objects", b"[%b{}]" % (b"{}," * (ROOM // 3))
    yield "many nests", b"[%b0]" % (b"[[[[[[[[[[]]]]]]]]]]," * (ROOM // 21))
    yield "many keys", b'{%b"":0}' % b"".join(b'"%x":0,' % number for number in range(ROOM // 11))
    yield "objects just within the limit", b"[%b{}]" % (b"{}," * (MAX_JSON_VALUES // 2 - 20))
    yield "numbers just within the limit", b"[%b0]" % (b"0," * (MAX_JSON_VALUES - 20))
    yield "one byte too many", b" " * MAX_BODY_BYTES + b"1"


async def endless() -> AsyncIterator[bytes]:
    for _ in range(1000):
        yield b" " * 1_000_000


async def main(routes: int, tally: Tally) -> None:
    with open_chats() as chats:
        async with scratch_rig(**chats.settings) as rig:
            rig.tampering.append(cap_memory)
            await rig.start()
            (person,) = await Person.join(rig, 1)
            await rig.admin("spaces.add", name="club", members=[person.id])
            daemon, slowest = psutil.Process(rig.daemon.pid), 0.0
            headers = {"Authorization": f"Bearer {person.key}", "Content-Type": "application/json"}
            await person.call("POST", "/mcp", {})  # Loads its library

            async def send(url: str, body: object, *what: object) -> None:
                nonlocal slowest, daemon
                before, answer = sum(daemon.cpu_times()[:2]), None
                with suppress(aiohttp.ClientError):  # It may hang up before the body has all been sent.
                    async with rig.http.post(url, data=body, headers=headers) as response:
                        answer = Answer(response.status, await response.text())
                if not rig.daemon.is_alive():
                    tally.expect("the daemon survives", False, what)
                    await rig.start()
                    daemon = psutil.Process(rig.daemon.pid)
                    return
                slowest = max(slowest, spent := sum(daemon.cpu_times()[:2]) - before)
                if answer is None:
                    tally.expect("only what it stops reading gets a hang-up", what[-1] in UNREAD, what)
                is_refused = answer is None or 400 <= answer.status < 500 or (answer.status < 300 and not answer.ok)
                tally.expect("it is refused", is_refused, (*what, answer))
                tally.expect("the refusal is short", answer is None or len(answer.text) < 5000, what)
                tally.expect(f"it costs under {MOST_CPU_SECONDS} s of CPU", spent < MOST_CPU_SECONDS, (*what, spent))

            for name, value in values():
                for path, body in random.sample(ROUTES, routes):
                    await send(rig.url() + path, io.BytesIO(body % value), path, body, name)
            public = [rig.url("public") + path for path in ("/line/webhook", "/telegram/webhook", "/login/a", "/me")]
            for url in (rig.url() + CHAT, rig.url() + "/mcp", rig.url("openwebui") + CHAT, *public):
                await send(url, endless(), url, "a gigabyte of no stated length")
            await send(f"{rig.url()}/v1/memories?{'a' * 20_000_000}", b"", "a long address")
            headers["X-Long"] = "a" * 200_000_000
            await send(rig.url() + CHAT, json.dumps({"messages": [{"role": "user", "content": "Hi"}]}), "a long header")
            tally.expect("a turn works afterwards", (await person.turn("chat", "Hello")).ok)
            print(f"The slowest refusal took {slowest:.2f} s of CPU. Peak memory: {peak_mb(daemon.pid)} MB")
            await rig.inspect(tally)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--routes", type=int, default=len(ROUTES), help="how many get each kind of input")
    asyncio.run(main(parser.parse_args().routes, tally := Tally()))
    tally.report()
