"""What the scripted model does besides answering, and the web that it searches."""

import re
from collections.abc import Callable

from aiohttp import web

from emma.app.selftest.model import Body, Reply, shown
from emma.features.conversations import compaction
from emma.features.memory import findings, judging, noticing

Behaviour = Callable[[Body], Reply | str]

SEARCH, READ = "Look it up", "Read this page:"
FOUND, ON_THE_PAGE = "The ferry leaves at noon", "The harbour is closed on Sundays"
HEARD = "A few spoken words"
PURPOSES = {
    compaction.INSTRUCTIONS: "compaction",
    findings.INSTRUCTIONS: "extraction",
    judging.INSTRUCTIONS: "judging",
    noticing.INSTRUCTIONS: "learning",
}


def purpose_of(body: Body) -> str:
    return PURPOSES.get(body["messages"][0]["content"], "turn")


def resourceful(otherwise: Behaviour) -> Behaviour:
    """Returns a model that also uses the web when told to, and takes every statement for a lasting fact."""

    def behave(body: Body) -> Reply | str:
        last, purpose = body["messages"][-1], purpose_of(body)
        said = shown({"messages": [last]})
        if purpose == "learning":
            return "\n".join(re.findall(r'"([^"]+)"', said))
        if purpose == "judging":
            return " ".join(judging.TRUSTED_VERDICT)
        if purpose == "turn" and last["role"] == "user" and body.get("tools"):
            if address := re.search(rf"{READ} (\S+)", said):
                return Reply(calls=[("read_page", {"url": address[1]})])
            if SEARCH in said:
                return Reply(calls=[("web_search", {"query": "ferry times"})])
        return otherwise(body)

    return behave


async def _search(request: web.Request) -> web.Response:
    return web.json_response({"results": [{"url": "https://example.com/ferry", "title": "Ferry", "content": FOUND}]})


async def _page(request: web.Request) -> web.Response:
    return web.Response(text=f"<html><body><p>{ON_THE_PAGE}.</p></body></html>", content_type="text/html")


async def _transcribe(request: web.Request) -> web.Response:
    await request.read()
    return web.json_response({"text": HEARD})


WEB_ROUTES = [web.get("/search", _search), web.get("/page", _page), web.post("/v1/audio/transcriptions", _transcribe)]
