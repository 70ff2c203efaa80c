"""A model server that answers at once, so that a benchmark times only what calls it."""

import argparse
import asyncio
import json
import time
from itertools import cycle, islice

from aiohttp import web

REPLY = "The train to the coast leaves at nine and the walk from the station is short ."


class StubModel:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._requests: list[dict] = []

    async def list_models(self, _: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "stub", "object": "model", "context_length": 128_000}]})

    async def list_requests(self, _: web.Request) -> web.Response:
        return web.json_response(self._requests)

    async def answer(self, request: web.Request) -> web.StreamResponse:
        asked = await request.json()
        if self._options.record:
            self._requests.append(asked)
        pieces = self._pieces(asked)
        envelope = {"id": "chatcmpl-stub", "created": int(time.time()), "model": asked.get("model", "stub")}
        usage = {"prompt_tokens": 100, "completion_tokens": len(pieces), "total_tokens": 100 + len(pieces)}
        if not asked.get("stream"):
            choice = {"index": 0, "message": {"role": "assistant", "content": "".join(pieces)}, "finish_reason": "stop"}
            return web.json_response(envelope | {"object": "chat.completion", "choices": [choice], "usage": usage})

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(**fields: object) -> None:
            chunk = envelope | {"object": "chat.completion.chunk"} | fields
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        await send(choices=[{"index": 0, "delta": {"role": "assistant", "content": ""}, "finish_reason": None}])
        for piece in pieces:
            await send(choices=[{"index": 0, "delta": {"content": piece}, "finish_reason": None}])
            if self._options.gap_ms:
                await asyncio.sleep(self._options.gap_ms / 1000)
        await send(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])
        if asked.get("stream_options", {}).get("include_usage"):
            await send(choices=[], usage=usage)
        await response.write_eof(b"data: [DONE]\n\n")
        return response

    def _pieces(self, asked: dict) -> list[str]:
        if self._options.echo:
            shown = json.dumps(asked["messages"], ensure_ascii=False)
            return [shown[start : start + 7] for start in range(0, len(shown), 7)]
        return [f"{word} " for word in islice(cycle(self._options.reply.split()), self._options.tokens)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--reply", default=REPLY, help="its words are repeated to make up a reply")
    parser.add_argument("--tokens", type=int, default=64, help="pieces in a reply")
    parser.add_argument("--gap-ms", type=float, default=0, help="the pause after each streamed piece")
    parser.add_argument("--echo", action="store_true", help="reply with the whole prompt")
    parser.add_argument("--record", action="store_true", help="keep each request, for GET /seen")
    options = parser.parse_args()
    model, app = StubModel(options), web.Application(client_max_size=2**26)
    app.router.add_get("/v1/models", model.list_models)
    app.router.add_get("/seen", model.list_requests)
    app.router.add_post("/v1/chat/completions", model.answer)
    web.run_app(app, host="127.0.0.1", port=options.port, access_log=None, print=None)


if __name__ == "__main__":
    main()
