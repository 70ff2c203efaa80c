"""Searches the web, through a SearXNG or the Brave Search API."""

import html
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from emma.base.phrases import Phrase
from emma.features.web.fetching import FetchFailed, ask_service, decoded_answer, web_address
from emma.features.web.settings import WebSettings

MOST_RESULTS = 5
LONGEST_QUERY, MOST_QUERY_WORDS = 400, 50  # Brave's limits
LONGEST_TITLE, LONGEST_SNIPPET = 120, 300
# SearXNG reads "!engine" as whom to ask, and "!!" as leave to redirect.
_BANG = re.compile(r"(?<!\S)!+")


class SearchResult(NamedTuple):
    title: str
    url: str
    snippet: str


class _Hit(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None  # SearXNG's
    description: str | None = None  # Brave's


class _Hits(Struct):
    results: list[_Hit]
    unresponsive_engines: list[Any] = []


class _BraveAnswer(Struct):
    type: str
    web: _Hits | None = None


async def search_web(settings: WebSettings, query: str) -> list[SearchResult]:
    if settings.search_url:
        hits = await _from_searxng(settings.search_url, query)
    else:
        assert settings.brave_key
        hits = await _from_brave(settings.brave_url, settings.brave_key.get_secret_value(), query)
    return list({result.url: result for result in _usable(hits[: 10 * MOST_RESULTS])}.values())[:MOST_RESULTS]


async def _from_searxng(base: str, query: str) -> list[_Hit]:
    answer = await ask_service(f"{base}/search", {"q": _BANG.sub("", query), "format": "json"})
    if answer.status == 403:
        raise FetchFailed(Phrase("SearXNG refuses JSON. The operator adds `json` to `search.formats` in its settings."))
    if answer.status == 429:
        raise FetchFailed(Phrase("SearXNG is limiting requests. The operator can turn `server.limiter` off."))
    found = decoded_answer(answer, _Hits)
    if found.unresponsive_engines and not found.results:
        raise FetchFailed(Phrase("Nothing was found, but some search engines did not answer. Try again later."))
    return found.results


async def _from_brave(base: str, key: str, query: str) -> list[_Hit]:
    fields = {"q": query, "count": MOST_RESULTS, "text_decorations": "false", "result_filter": "web"}
    answer = await ask_service(f"{base}/res/v1/web/search", fields, {"X-Subscription-Token": key})
    if answer.status in (401, 403) or (answer.status == 422 and b"SUBSCRIPTION_TOKEN_INVALID" in answer.body):
        raise FetchFailed(Phrase("Brave Search does not accept the key."))
    if answer.status in (402, 429):
        raise FetchFailed(Phrase("Brave Search's limit is reached. Try again later."))
    web = decoded_answer(answer, _BraveAnswer).web
    return web.results if web else []


def _usable(hits: Iterable[_Hit]) -> Iterable[SearchResult]:
    for hit in hits:
        try:
            url = web_address(hit.url or "")
        except FetchFailed:  # Such as a torrent
            continue
        # Brackets would end a Markdown link early.
        address = str(url).replace("(", "%28").replace(")", "%29")
        yield SearchResult(
            _line(hit.title, LONGEST_TITLE), address, _line(hit.content or hit.description, LONGEST_SNIPPET)
        )


def _line(text: str | None, longest: int) -> str:
    return " ".join(html.unescape((text or "")[: 2 * longest]).split())[:longest]
