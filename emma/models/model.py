"""The model client. Every call to a model passes here, so this is where secrets are kept from it.

It is on every turn's path, so it uses aiohttp itself: going through httpx cost a seventh of the turn.
"""

import asyncio
import copy
import logging
import re
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import aiohttp
import msgspec
from cachetools import LRUCache
from yarl import URL

from emma.base.errors import EmmaError, ModelError
from emma.base.phrases import Phrase
from emma.base.settings import ModelSettings
from emma.models import CONNECT_TIMEOUT, KEEP_ALIVE, THIS_MACHINE, proxy_for
from emma.models.content import ContentSplitter
from emma.models.dialect import Dialect
from emma.models.masking import masked
from emma.models.messages import Finish, Message, Thought, ToolCall, texts_of
from emma.models.refusals import (
    NO_TOOLS,
    ContextOverflow,
    ImagesUnsupported,
    PassingFault,
    refusal,
    told_context,
    told_size,
    unreachable,
)
from emma.models.tls import tls_context
from emma.models.tokens import TokenCounter
from emma.models.traits import CLOUD_NAME, OLLAMA, Traits, ask_traits
from emma.models.wire import ReplyReader
from emma.text.scanner import Placeholders, Scanner
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.stand_ins import StandIns

log = logging.getLogger(__name__)

FRAME = 0.025  # Pieces that come within this many seconds of the last go on together: no eye can tell.
RETRY_PAUSES = (0.25, 1.0)
LONGEST_RETRY_PAUSE = 10
LONGEST_EXPLANATION = 10_000
LONGEST_LISTING = 8_000_000
MOST_ADAPTATIONS = 8
ASKING_TIMEOUT = 5
TRAITS_LIFETIME = 300  # For a server that people run themselves, and restart with other settings
HOSTED_TRAITS_LIFETIME = 24 * 3600
LARGEST_UNSET_CONTEXT = 32_768  # Filling a hosted model's million tokens on every turn would be costly.
THINKING_TOKENS = 4000
THINKER = re.compile(r"think|qwq|\br1\b", re.I)

Part = str | Thought | Finish


@dataclass
class _Learnt:
    """What the server has told or shown. Every copy of a client shares it."""

    may_start_in_thought: bool
    traits: Traits = field(default_factory=Traits)
    good_until: float = 0
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    dialect: Dialect = field(default_factory=Dialect)
    counters: LRUCache[str, TokenCounter] = field(default_factory=lambda: LRUCache(10_000))
    thinks: bool = False
    refuses_tools: bool = False


class Model:
    def __init__(self, settings: ModelSettings, scanner: Scanner) -> None:
        self.settings = settings
        self._scanner = scanner
        self._url = URL(f"{settings.url}/chat/completions")
        self._proxy = proxy_for(str(self._url))
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if settings.key:
            headers["Authorization"] = f"Bearer {settings.key.get_secret_value()}"
        self._headers = headers  # Not the session's, which aiohttp would show to a proxy too
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE, ssl=self._url.scheme == "http" or tls_context()
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT, sock_read=settings.timeout),
        )
        self.calls = 0  # Background work watches this, to give way
        self._shared = self
        self._learnt = _Learnt(may_start_in_thought=bool(THINKER.search(settings.name or "")))
        self._jobs: TextJobs | None = None

    def using(self, jobs: TextJobs) -> "Model":
        """Returns the same client for one person: it counts their text, and masks a heavy prompt as their job."""
        client = copy.copy(self)
        client._jobs = jobs
        return client

    async def learn(self) -> Traits:
        """Asks the server about the model, unless that is known. The properties below are right from then on.

        It never raises: a server that cannot be reached has told nothing, and is asked again the next time.
        """
        learnt = self._learnt
        if time.monotonic() >= learnt.good_until:
            waited = learnt.asking.locked()
            async with learnt.asking:
                if not waited:
                    await self._ask_traits()
        return self.traits

    @property
    def traits(self) -> Traits:
        """What the server has told, and what its answers have shown since."""
        learnt = self._learnt
        traits = replace(learnt.traits, tools=False) if learnt.refuses_tools else learnt.traits
        return replace(traits, thinking=True) if learnt.thinks else traits

    @property
    def is_local(self) -> bool:
        if self._learnt.traits.remote or CLOUD_NAME.search(self.settings.name or ""):
            return False
        return self._url.host in THIS_MACHINE if self.settings.local is None else self.settings.local

    @property
    def limit(self) -> int | None:
        """The most tokens that a prompt and its answer may take, if the operator or the server has said."""
        chosen = self.settings.context if "context" in self.settings.model_fields_set else None
        return min(filter(None, (chosen, self._learnt.traits.context)), default=None)

    @property
    def context(self) -> int:
        """The tokens that Emma plans with. A long message may take more, up to `limit`."""
        if "context" in self.settings.model_fields_set:
            return self.limit or self.settings.context
        return min(self.limit or self.settings.context, LARGEST_UNSET_CONTEXT)

    @property
    def counter(self) -> TokenCounter:
        counters, owner = self._learnt.counters, self._jobs.owner if self._jobs else ""
        if (counter := counters.get(owner)) is None:
            is_ollama = self._learnt.traits.server == OLLAMA
            counter = counters[owner] = TokenCounter.cautious() if is_ollama else TokenCounter()
        return counter

    async def ask(self, system: str, text: str, **options: Any) -> str:
        """Asks one question and returns its whole answer, without any thinking.

        `options` are request fields, such as `temperature` or `model`. `max_tokens` is for the answer alone.
        """
        self._shared.calls += 1
        messages, traits = [Message("system", system), Message("user", text)], await self.learn()
        if traits.thinking and traits.server == OLLAMA:
            options = {"reasoning_effort": "none", **options}
        limit = options.get("max_tokens")
        for is_thinker in (True,) if traits.thinking else (False, True):
            if is_thinker and limit:
                spare = self.context - self.counter.messages(messages)
                options["max_tokens"] = max(limit, min(limit + THINKING_TOKENS, spare))
            *parts, finish = [part async for part in self._reply(messages, options, False)]
            answer = "".join(part for part in parts if isinstance(part, str))
            if answer.strip() or not (limit and isinstance(finish, Finish) and finish.cut_short):
                break
        else:
            return ""
        self._learnt.thinks |= is_thinker and "model" not in options
        return answer

    def reply(
        self, messages: Sequence[Message], options: Mapping[str, Any], *, stream: bool
    ) -> AsyncGenerator[Part, None]:
        """Yields text and thinking as they come, then one `Finish`. Closing the generator hangs up on the model."""
        self._shared.calls += 1
        return self._reply(messages, options, stream)

    async def close(self) -> None:
        await self._http.close()

    async def _reply(
        self, messages: Sequence[Message], options: Mapping[str, Any], stream: bool
    ) -> AsyncGenerator[Part, None]:
        if (await self.learn()).vision is False and any(message.images for message in messages):
            raise ImagesUnsupported  # Ollama would answer as if there were none.
        is_local = self.is_local and not CLOUD_NAME.search(options.get("model", ""))
        if self._jobs:
            hidden, placeholders = await self._jobs.hiding(masked, messages, is_local, texts=texts_of(messages))
        else:
            hidden, placeholders = masked(self._scanner, StandIns(), messages, is_local)
        parts = self._call(hidden, options, stream)
        async with aclosing(_restored(parts, placeholders) if placeholders else parts) as restored:
            async for part in restored:
                yield part

    async def _call(
        self, messages: Sequence[Message], options: Mapping[str, Any], stream: bool
    ) -> AsyncGenerator[Part, None]:
        """Tries again after a passing fault or in another dialect, but never once anything has gone out."""
        learnt, pauses = self._learnt, iter(RETRY_PAUSES)
        fields = {"stream": stream, **({"model": self.settings.name} if self.settings.name else {}), **options}
        fields |= {"stream_options": {"include_usage": True}} if stream else {}
        dialect, adaptations, speaker = learnt.dialect, 0, f"{self._url} {fields.get('model')}"
        while True:
            body, spoken = dialect.body(messages, fields, speaker), False
            try:
                async with self._request("POST", self._url, body) as response:
                    if response.status == 200:
                        learnt.dialect = dialect if adaptations else learnt.dialect
                        async with aclosing(self._read(response, messages, body, speaker)) as parts:
                            async for part in parts:
                                spoken = True
                                yield part
                        return
                    said = (await _start_of(response, LONGEST_EXPLANATION)).decode(errors="replace")
                log.warning("The model server answered %d", response.status)
                may_adapt = response.status in (400, 422, 500) and adaptations < MOST_ADAPTATIONS
                if may_adapt and (other := dialect.after_refusal(said, body)):
                    dialect, adaptations = other, adaptations + 1
                    continue
                fault = self._refused(response, said, body, messages)
            except aiohttp.SocketTimeoutError:
                raise ModelError(
                    Phrase("The model said nothing for {timeout:g} seconds.", timeout=self.settings.timeout)
                ) from None
            except aiohttp.ClientError as error:
                fault, learnt.good_until = unreachable(error), 0  # It may come back with other settings.
            if spoken or not isinstance(fault, PassingFault) or (pause := next(pauses, None)) is None:
                raise fault
            await asyncio.sleep(max(pause, fault.pause))

    async def _read(
        self, response: aiohttp.ClientResponse, messages: Sequence[Message], body: Mapping[str, Any], speaker: str
    ) -> AsyncGenerator[Part, None]:
        learnt, tools = self._learnt, msgspec.json.encode(body.get("tools", ()))
        asked = next((message.text for message in reversed(messages) if message.role == "user"), "")
        splitter = ContentSplitter(
            [tool.function.name for tool in _decode_tools(tools)],
            wants_json="response_format" in body or "json" in asked.lower(),
            may_start_in_thought=learnt.may_start_in_thought,
        )
        reader = ReplyReader(splitter, speaker, events="event-stream" in response.headers.get("content-type", ""))
        heard_at = time.monotonic()
        while data := await response.content.readany():
            if pieces := reader.feed(data):
                for piece in pieces:
                    yield piece
                await _rest_of_frame(response.content)
            if pieces or b'"' in data:  # A gateway's keep-alives, which hold no JSON, can go on for ever.
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > self.settings.timeout:
                raise aiohttp.SocketTimeoutError
        pieces, finish = reader.finish()
        if body.get("model") == self.settings.name:
            learnt.may_start_in_thought = splitter.started_in_thought
            learnt.thinks |= reader.has_thought or splitter.has_thought
            self.counter.correct(messages, tools.decode(), finish.usage.prompt_tokens)
        for piece in pieces:
            yield piece
        yield finish

    def _refused(
        self, response: aiohttp.ClientResponse, said: str, body: Mapping[str, Any], messages: Sequence[Message]
    ) -> EmmaError:
        if self.settings.key:
            said = said.replace(self.settings.key.get_secret_value(), "[the key]")
        fault, learnt = refusal(response.status, said, body, has_images=any(m.images for m in messages)), self._learnt
        is_own_model = body.get("model") == self.settings.name
        # An error can quote the request, and what one person wrote must not change the model for everyone.
        written = "".join(texts_of(messages)).lower()
        learnt.refuses_tools |= fault.code == "no_tools" and not NO_TOOLS.search(written)
        if isinstance(fault, ContextOverflow) and (context := told_context(said)) and is_own_model:
            learnt.traits = (
                replace(learnt.traits, context=context) if context != told_context(written) else learnt.traits
            )
            self.counter.correct(messages, msgspec.json.encode(body.get("tools", ())).decode(), told_size(said) or 0)
        if isinstance(fault, PassingFault) and (asked := response.headers.get("retry-after", "")).isdecimal():
            fault.pause = min(int(asked), LONGEST_RETRY_PAUSE)
        return fault

    async def _ask_traits(self) -> None:
        learnt = self._learnt
        try:
            traits = await ask_traits(self._fetch, self._url.parent.parent, self.settings.name)
        except aiohttp.ClientError:
            return
        except TimeoutError:  # One that is slow to say must not hold up every turn.
            learnt.good_until = time.monotonic() + TRAITS_LIFETIME
            return
        if traits.server or not learnt.traits.server:  # One failed answer must not make a cloud model pass for local.
            learnt.traits = replace(traits, context=traits.context or learnt.traits.context)
        is_hosted = self._url.scheme == "https" and not traits.server
        learnt.good_until = time.monotonic() + (HOSTED_TRAITS_LIFETIME if is_hosted else TRAITS_LIFETIME)

    async def _fetch(self, url: URL, body: dict[str, Any] | None) -> dict[str, Any]:
        is_loading = url.name == "generate"
        async with (
            asyncio.timeout(self.settings.timeout if is_loading else min(ASKING_TIMEOUT, self.settings.timeout)),
            self._request("POST" if body else "GET", url, body) as response,
        ):
            with suppress(ValueError, RecursionError):
                answer = msgspec.json.decode(await _start_of(response, LONGEST_LISTING))
                if response.status == 200 and isinstance(answer, dict):
                    return answer
        return {}

    def _request(
        self, method: str, url: URL, body: dict[str, Any] | None
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        data = msgspec.json.encode(body) if body else None
        return self._http.request(
            method, url, data=data, headers=self._headers, proxy=self._proxy, allow_redirects=False
        )


class _Name(msgspec.Struct):
    name: str


class _NamedTool(msgspec.Struct):
    function: _Name


_decode_tools = msgspec.json.Decoder(list[_NamedTool]).decode


async def _restored(parts: AsyncGenerator[Part, None], placeholders: Placeholders) -> AsyncGenerator[Part, None]:
    """Yields a reply's parts with the values back in their placeholders."""
    restoring = placeholders.restoring()
    async with aclosing(parts):
        async for part in parts:
            if isinstance(part, Thought):
                restoring = placeholders.restoring() if part.was_said else restoring
                yield part
            elif text := restoring.feed(part) if isinstance(part, str) else restoring.finish():
                yield text
            if isinstance(part, Finish):
                calls = (ToolCall(call.id, call.name, placeholders.restore(call.arguments)) for call in part.calls)
                yield msgspec.structs.replace(part, calls=tuple(calls))


async def _rest_of_frame(body: aiohttp.StreamReader) -> None:
    """Waits for more pieces to gather. The end of the reply is never kept waiting."""
    if not body.is_eof():
        with suppress(TimeoutError):
            async with asyncio.timeout(FRAME):
                await body.wait_eof()


async def _start_of(response: aiohttp.ClientResponse, size: int) -> bytes:
    try:
        return await response.content.readexactly(size)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
