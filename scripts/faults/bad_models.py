"""A model that misbehaves in each way, through each surface.

Each turn must end soon, in a clear error and never in half an answer that is stored, and the next turn must work.
"""

import argparse
import asyncio
import json
import random
from collections.abc import Awaitable, Callable

import aiohttp
from aiohttp import web
from chats import CHANNELS, Chats, open_chats
from rig import Tally, eventually, scratch_rig
from surfaces import TURNS, Answer, Person

from emma.app.selftest.model import ScriptedModel

TIMEOUT = 3
LONGEST_TURN = 20
HALF = "halfananswer"
FINE = "All is well."

Fault = Callable[[web.Request, bool], Awaitable[web.StreamResponse]]


def said(streamed: bool, reason: str | None = None, **fields: object) -> bytes:
    body = json.dumps({"choices": [{"delta" if streamed else "message": fields, "finish_reason": reason}]})
    return (f"data: {body}\n\n" if streamed else body).encode()


def sends(content: Callable[[bool], bytes], then: str = "end") -> Fault:
    async def fault(request: web.Request, streamed: bool) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream" if streamed else "application/json"})
        await response.prepare(request)
        await response.write(content(streamed))
        if then == "drop":
            request.transport.close()
        while then in ("hang", "ping"):
            await asyncio.sleep(0.5)
            if then == "ping":  # As gateways do, to keep the connection open
                await response.write(b": still here\n\n" if streamed else b"\n")
        return response

    return fault


def refuses(status: int, **headers: str) -> Fault:
    async def fault(request: web.Request, streamed: bool) -> web.Response:
        return web.Response(status=status, body=f"<html>{HALF} \xff".encode("latin-1"), headers=headers)

    return fault


def speaks(raw: bytes, then_hangs: bool = False) -> Fault:
    """Below HTTP."""

    async def fault(request: web.Request, streamed: bool) -> web.Response:
        request.transport.write(raw)
        await asyncio.sleep(3600 * then_hangs)
        request.transport.close()
        return web.Response()

    return fault


def half(streamed: bool) -> bytes:
    return said(True, content=f"{HALF} and ") if streamed else said(False, content=HALF)[:-20]


def calls(name: str, arguments: str) -> Fault:
    call = {"index": 0, "id": "c", "function": {"name": name, "arguments": arguments}}
    return sends(lambda streamed: said(streamed, "tool_calls", tool_calls=[call]))


def sends_json(text: bytes) -> Fault:
    return sends(lambda streamed: b"data: %b\n\ndata: [DONE]\n\n" % text if streamed else text)


FAULTS = {
    "never answers": speaks(b"", then_hangs=True),
    "hangs mid-reply": sends(half, "hang"),
    "sends only keep-alives": sends(lambda streamed: b"\n", "ping"),
    "hangs up at once": speaks(b""),
    "drops mid-reply": sends(half, "drop"),
    "ends mid-reply": sends(half),
    "does not speak HTTP": speaks(b"220 mail ready\r\n\r\n"),
    "breaks its chunks": speaks(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\nzz\r\n"),
    "falls short of its length": speaks(b"HTTP/1.1 500 Oops\r\nContent-Length: 99\r\n\r\nOops"),
    "sends false gzip": speaks(b"HTTP/1.1 500 Oops\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\nOops"),
    "answers 429": refuses(429, **{"Retry-After": "1"}),
    "answers 500": refuses(500),
    "answers 404": refuses(404),
    "sends broken JSON": sends_json(b'{"choices": [{"'),
    "sends JSON of another shape": sends_json(b'{"choices": {"content": 7}}'),
    "sends deep JSON": sends_json(b'{"error": ' + b"[" * 200_000),
    "sends bad UTF-8": sends(lambda streamed: said(streamed, "stop", content="?").replace(b"?", b"\xff")),
    "sends a lone surrogate": sends(lambda streamed: said(streamed, "stop", content="\ud800")),
    "sends nothing": sends_json(b"{}"),
    "reports an error": sends(lambda streamed: half(True) + b'data: {"error": {"message": "%b"}}\n\n' % HALF.encode()),
    "loops on a tool": calls("search_memory", '{"query": "again"}'),
    "loops on an unknown tool": calls("shell", "{}"),
    "loops on broken arguments": calls("remind", '{"when": ' + "[" * 5000),
}


class BadModel(ScriptedModel):
    fault: Fault | None = None
    under_way = 0

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        self.under_way += 1
        try:
            if self.fault is None:
                return await super()._complete(request)
            return await self.fault(request, (await request.json())["stream"])
        finally:
            self.under_way -= 1


async def fail_on(surface: str, name: str, person: Person, chats: Chats, tally: Tally) -> None:
    if surface in CHANNELS:
        reply = await chats.ask(person, surface, "Hello")
        is_told = "model" in reply and HALF not in reply
        tally.expect("a chat is told that the model failed", is_told, (name, surface, reply))
        return
    try:
        answer = await asyncio.wait_for(person.turn(surface, "Hello"), LONGEST_TURN)
    except (TimeoutError, aiohttp.ClientError) as error:
        answer = Answer(0, repr(error))
    is_clear = answer.is_clear_error and HALF not in answer.error
    tally.expect("a turn soon ends in a clear error", is_clear, (name, surface, answer))


async def main(count: int, tally: Tally) -> None:
    model = BadModel()
    model.behave = lambda body: FINE
    with open_chats() as chats:
        async with scratch_rig(model, **chats.settings, EMMA_MODEL_TIMEOUT=str(TIMEOUT)) as rig:
            await rig.start()
            surfaces = (*TURNS, *CHANNELS)
            people = await Person.join(rig, len(surfaces))
            await chats.bind(people)
            seats = list(zip(surfaces, people, strict=True))
            for name, model.fault in random.sample(list(FAULTS.items()), count):
                await asyncio.gather(*(fail_on(surface, name, person, chats, tally) for surface, person in seats))
                tally.expect("Emma hangs up on the model", await eventually(lambda: not model.under_way, 5), name)
                if model.under_way:
                    await rig.kill()
                model.fault = None
                if not rig.daemon.is_alive():
                    await rig.start()
                    await asyncio.sleep(2)
                for surface, person in seats:
                    is_chat = surface in CHANNELS
                    reply = await (chats.ask(person, surface, "Hello") if is_chat else person.turn(surface, "Hello"))
                    works = FINE in reply if is_chat else reply.ok and "well" in reply.text
                    tally.expect("the next turn works", works, (name, surface, reply))
            await rig.inspect(tally)
            tally.expect("half an answer is in no file", not (left := rig.holding(HALF)), left)
    print(f"{count} faults on {len(surfaces)} surfaces")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=len(FAULTS))
    asyncio.run(main(parser.parse_args().faults, tally := Tally()))
    tally.report()
