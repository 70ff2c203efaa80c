"""The model's tools for the web. What it composed after reading outside text waits for the person."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel
from yarl import URL

from emma.base.errors import EmmaError, Invalid, NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.worker import JobFailed, Worker
from emma.features.ability import Ability, Context, Tool
from emma.features.account.profile import read_profile
from emma.features.attachments.documents import IN_PARTS, LongDocuments
from emma.features.tools import calls
from emma.features.tools.calls import STEERED, as_code
from emma.features.tools.switches import BuiltIn
from emma.features.tools.toolbox import Toolbox
from emma.features.tools.values import OutsideAnswer, OutsideCall
from emma.features.web.fetching import FetchFailed, fetch, require_success, web_address
from emma.features.web.page_text import text_of_page
from emma.features.web.search import LONGEST_QUERY, MOST_QUERY_WORDS, search_web
from emma.features.web.settings import WebSettings
from emma.features.web.weather import forecast_for
from emma.homes.messages import History
from emma.identity.authority import Caller
from emma.models.embedding.embedder import Embedder
from emma.models.messages import Attachment, Message
from emma.text.zones import zone_named

SHORT_PAGE = 3500  # Characters. A longer one is kept as an attachment is.
LONGEST_PLACE = 100
ACCEPTED = "text/html,application/xhtml+xml,application/pdf,*/*;q=0.8"
NO_PLACE = "No place is known. Ask the user where. They can save one with: /profile location TOWN"


class WebQuery(BaseModel):
    query: str


class PageAddress(BaseModel):
    url: str


class WeatherPlace(BaseModel):
    place: str | None = None


@dataclass(frozen=True)
class WebChat:
    settings: WebSettings
    toolbox: Toolbox
    worker: Worker
    embedder: Embedder

    def ability(self) -> Ability:
        place = {"type": "object", "properties": {"place": {"type": "string"}}}
        forecast = "Get the forecast. place: a town, in English. Leave it out for the user's own."
        tools: list[Tool[Any]] = [
            Tool("web_search", "Search the web. Link what you use.", WebQuery, self._search, outside=Level.OPEN),
            Tool(
                "read_page",
                "Read a web page or PDF. Copy its address whole.",
                PageAddress,
                self._read,
                outside=Level.OPEN,
            ),
            Tool("weather", forecast, WeatherPlace, self._weather, schema=place, outside=Level.OPEN),
        ]

        async def tools_for(context: Context) -> list[Tool[Any]]:
            names = self.names_for(context.caller) if calls.can_give_receipts(context) else ()
            return [tool for tool in tools if tool.name in names]

        performers = {"web_search": self._searched, "read_page": self._page, "weather": self._forecast}
        return Ability(
            actions={name: calls.once_approved(each) for name, each in performers.items()}, tools_for=tools_for
        )

    def names_for(self, caller: Caller) -> list[BuiltIn]:
        names: list[BuiltIn] = ["web_search", "read_page", "weather"]
        return [name for name in names[not self.settings.can_search :] if self.toolbox.switches.admit(caller, name)]

    async def _search(self, context: Context, asked: WebQuery) -> str:
        if not (query := " ".join(asked.query.split()[:MOST_QUERY_WORDS])[:LONGEST_QUERY]):
            raise Invalid("Give some words to search for.")
        call = OutsideCall("web_search", {"query": query})
        if calls.may_send(context, call.tool, query):
            return await calls.call_now(context, call, self._searched)
        question = context.say("Search the web for {query}?", query=as_code(query))
        return await calls.ask_first(context, call.tool, call, question, context.say(STEERED))

    async def _searched(self, context: Context, call: OutsideCall) -> OutsideAnswer:
        self.toolbox.switches.require(context.caller, "web_search")
        if not self.settings.can_search:
            raise NotFound(Phrase("That can no longer be done here."))
        say, query = context.say, call.arguments["query"]
        try:
            results = await search_web(self.settings, query)
        except FetchFailed as error:
            return _failure(
                error, say("I could not search for {query}. {cause}", query=as_code(query), cause=error.phrase)
            )
        if not results:
            receipt = say("I searched for {query}, and found nothing.", query=as_code(query))
            return OutsideAnswer("Nothing was found.", receipt, exposes=False, needs_telling=False)
        links = ", ".join(f"[{URL(result.url).raw_host}]({result.url})" for result in results)
        receipt = say("I searched for {query}: {links}", query=as_code(query), links=links)
        return OutsideAnswer("\n\n".join("\n".join(filter(None, result)) for result in results), receipt)

    async def _read(self, context: Context, asked: PageAddress) -> str:
        given = asked.url.strip()
        url = given if "://" in given else f"https://{given}"
        web_address(url)
        call = OutsideCall("read_page", {"url": url})
        if not context.provenance.may_be_steered or context.provenance.vouches_for_address(url, context.sources):
            return await calls.call_now(context, call, self._page)
        question = context.say("Open {address}?", address=as_code(url))
        return await calls.ask_first(context, call.tool, call, question, context.say(STEERED))

    async def _page(self, context: Context, call: OutsideCall) -> OutsideAnswer:
        self.toolbox.switches.require(context.caller, "read_page")
        say, url, jobs = context.say, web_address(call.arguments["url"]), context.home.state.jobs
        try:
            require_success(page := await fetch(url, headers={"Accept": ACCEPTED}))
            given = str(page.url), page.headers.get("Content-Type", ""), page.body
            text = await self.worker.run(text_of_page, *given, owner=context.caller.principal_id)
        except (FetchFailed, Invalid, JobFailed) as error:
            shown = as_code(call.arguments["url"])
            return _failure(error, say("I could not read {address}. {cause}", address=shown, cause=error.phrase))
        text, link = await jobs.without_secrets(text), calls.as_link(call.arguments["url"])
        receipt = say("I read {address}", address=link)
        if page.url.host != url.host:
            receipt = say("I read {address}, which led to {host}.", address=link, host=as_code(page.url.raw_host or ""))
        if len(text) > SHORT_PAGE:
            context.provenance.documents.append(document := Attachment(call.arguments["url"], text))
            text = await self._for_the_question(context, document)
        return OutsideAnswer(text, receipt)

    async def _for_the_question(self, context: Context, document: Attachment) -> str:
        """Returns what the model would be shown of a page if it had come attached to the question."""
        if calls.follows_approval(context):  # The page comes attached to the approval.
            return document.text[:SHORT_PAGE].rpartition(" ")[0] + "\n(The whole page is attached.)"
        asked = Message("user", context.provenance.request.replace(document.name, ""), attachments=(document,))
        apart = replace(context, turn=replace(context.turn, said=[asked], history=None))
        (shown,) = await LongDocuments(apart, None, self.embedder, context.home.state.jobs).with_parts(History())
        whole, *parts = shown.attachments
        if whole.text != IN_PARTS:
            return whole.text
        return "\n\n".join([IN_PARTS, *(f"[{part.name.rpartition(', ')[2]}]\n{part.text}" for part in parts)])

    async def _weather(self, context: Context, asked: WeatherPlace) -> str:
        own = (await context.home.state.read(read_profile)).get("location", "")
        if not (place := " ".join((asked.place or own).split())[:LONGEST_PLACE]):
            raise Invalid(NO_PLACE)
        call = OutsideCall("weather", {"place": place})
        # The model may put a well-known town or country into English, or add the country.
        unknown = [name.strip() for name in place.split(",", 1) if not _is_well_known(name)]
        if calls.may_send(context, call.tool, unknown, own):
            return await calls.call_now(context, call, self._forecast)
        question = context.say("Ask Open-Meteo for the weather in {place}?", place=as_code(place))
        return await calls.ask_first(context, call.tool, call, question, context.say(STEERED))

    async def _forecast(self, context: Context, call: OutsideCall) -> OutsideAnswer:
        self.toolbox.switches.require(context.caller, "weather")
        say, place = context.say, call.arguments["place"]
        try:
            forecast = await forecast_for(self.settings, place, say.language)
        except (FetchFailed, NotFound) as error:
            return _failure(
                error, say("I could not get the weather in {place}. {cause}", place=as_code(place), cause=error.phrase)
            )
        receipt = say("Weather for {place}, from Open-Meteo.", place=forecast.place)
        return OutsideAnswer(forecast.for_model(), receipt, exposes=False)


def _is_well_known(name: str) -> bool:
    """Only letters count, since the table of places overlooks signs, which could carry anything."""
    return name.replace(" ", "").isalpha() and zone_named(name.strip()) is not None


def _failure(error: EmmaError, receipt: str) -> OutsideAnswer:
    return OutsideAnswer(error.message, receipt, exposes=False, failed=True, needs_telling=False)
