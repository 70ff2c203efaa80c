"""The model client. Every call to a model passes here, so this is where secrets are kept from it.

It is on every turn's path, so it uses aiohttp itself: going through httpx cost a seventh of the turn.
"""

import asyncio
import copy
import logging
import ssl
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from emma.base.errors import EmmaError, Invalid, ModelError
from emma.base.settings import ModelSettings
from emma.models import CONNECT_TIMEOUT, KEEP_ALIVE
from emma.models.masking import masked
from emma.models.messages import Finish, Message, ToolCall, texts_of
from emma.models.wire import ReplyReader, wire_message
from emma.text.scanner import Placeholders, Scanner
from emma.text.scanner.jobs import TextJobs

log = logging.getLogger(__name__)

FRAME = 0.025  # Pieces that come within this many seconds of the last go on together: no eye can tell.
RETRY_PAUSES = (0.25, 1.0)
LONGEST_RETRY_PAUSE = 10
LONGEST_EXPLANATION = 10_000
THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


class _Passing(ModelError):
    """A fault that another try may get past."""

    pause = 0.0


class ToolsUnsupported(ModelError):
    """The server turned a request down because it offered tools."""


class Model:
    def __init__(self, settings: ModelSettings, scanner: Scanner) -> None:
        self.settings = settings
        self._scanner = scanner
        self._url = URL(f"{settings.url}/chat/completions")
        self.is_local = self._url.host in THIS_MACHINE if settings.local is None else settings.local
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if settings.key:
            headers["Authorization"] = f"Bearer {settings.key.get_secret_value()}"
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE, ssl=self._url.scheme == "http" or _tls()
            ),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT, sock_read=settings.timeout),
        )
        self.calls = 0  # Background work watches this, to give way
        self._shared = self
        self._jobs: TextJobs | None = None

    def using(self, jobs: TextJobs) -> "Model":
        """Returns the same client, which masks a heavy prompt in the worker as that person's job."""
        client = copy.copy(self)
        client._jobs = jobs
        return client

    async def ask(self, system: str, text: str, **options: Any) -> str:
        """Asks one question and returns its whole answer.

        `options` are request fields, such as `temperature` or `model`.
        """
        parts = self.reply([Message("system", system), Message("user", text)], options, stream=False)
        return "".join([part async for part in parts if isinstance(part, str)])

    async def reply(
        self, messages: Sequence[Message], options: Mapping[str, Any], *, stream: bool
    ) -> AsyncGenerator[str | Finish, None]:
        """Yields text as it comes, then one `Finish`. Closing the generator hangs up on the model."""
        self._shared.calls += 1
        if self._jobs and self._jobs.is_heavy(texts_of(messages)):
            hidden, placeholders = await self._jobs.run(masked, self._scanner, messages, self.is_local, heavy=True)
        else:
            hidden, placeholders = masked(self._scanner, messages, self.is_local)
        parts = self._call(hidden, options, stream)
        async with aclosing(_restored(parts, placeholders) if placeholders else parts) as restored:
            async for part in restored:
                yield part

    async def close(self) -> None:
        await self._http.close()

    async def _call(
        self, messages: Sequence[Message], options: Mapping[str, Any], stream: bool
    ) -> AsyncGenerator[str | Finish, None]:
        """Tries again after a passing fault, but never once any text has gone out."""
        body = {"messages": [wire_message(message) for message in messages], "stream": stream, **options}
        if self.settings.name:
            body.setdefault("model", self.settings.name)
        if stream:
            body["stream_options"] = {"include_usage": True}
        content = msgspec.json.encode(body)
        for pause in (*RETRY_PAUSES, None):
            spoken = False
            try:
                async with self._http.post(self._url, data=content, allow_redirects=False) as response:
                    if response.status != 200:
                        raise await _explained(response, offered_tools="tools" in options)
                    reader = ReplyReader(events="event-stream" in response.headers.get("content-type", ""))
                    heard_at = time.monotonic()
                    while data := await response.content.readany():
                        if text := reader.feed(data):
                            spoken = True
                            yield text
                            await _rest_of_frame(response.content)
                        if text or b'"' in data:  # A gateway's keep-alives, which hold no JSON, can go on for ever.
                            heard_at = time.monotonic()
                        elif time.monotonic() - heard_at > self.settings.timeout:
                            raise aiohttp.SocketTimeoutError
                text, finish = reader.finish()
                if text:
                    yield text
                yield finish
                return
            except aiohttp.SocketTimeoutError:
                raise ModelError(f"The model said nothing for {self.settings.timeout:g} seconds.") from None
            except aiohttp.ClientError:
                fault = _Passing("The model server could not be reached, or it hung up.")
            except _Passing as error:
                fault = error
            if spoken or pause is None:
                raise fault
            await asyncio.sleep(max(pause, fault.pause))


async def _restored(
    parts: AsyncGenerator[str | Finish, None], placeholders: Placeholders
) -> AsyncGenerator[str | Finish, None]:
    """Yields a reply's parts with the values back in their placeholders."""
    restoring = placeholders.restoring()
    async with aclosing(parts):
        async for part in parts:
            if text := restoring.feed(part) if isinstance(part, str) else restoring.finish():
                yield text
            if isinstance(part, Finish):
                calls = (ToolCall(call.id, call.name, placeholders.restore(call.arguments)) for call in part.calls)
                yield Finish(part.cut_short, tuple(calls), part.usage)


def _tls() -> ssl.SSLContext:
    """Returns a TLS context with the same roots as for the channels: some Pythons on macOS have none of their own."""
    import httpx

    return httpx.create_ssl_context()


async def _rest_of_frame(body: aiohttp.StreamReader) -> None:
    """Waits for more pieces to gather. The end of the reply is never kept waiting."""
    if not body.is_eof():
        with suppress(TimeoutError):
            async with asyncio.timeout(FRAME):
                await body.wait_eof()


async def _explained(response: aiohttp.ClientResponse, *, offered_tools: bool) -> EmmaError:
    """Turns a failed response into an error.

    The server's own words can quote the request or a key, so they are read but never passed on.
    """
    status, said = response.status, (await response.content.read(LONGEST_EXPLANATION)).decode(errors="replace").lower()
    log.warning("The model server answered %d", status)
    if status in (400, 413) and "context" in said:
        return Invalid("The conversation is too long for the model's context.", code="context_length_exceeded")
    if status in (400, 422, 500) and offered_tools and "tool" in said:
        return ToolsUnsupported("The model server does not accept the tools in this request.")
    if status in (400, 422, 500) and ("image" in said or "multimodal" in said):
        return ModelError("The model cannot read images.")
    if status in (401, 403):
        return ModelError("The model server refused Emma's key. The operator should check EMMA_MODEL_KEY.")
    if status != 429 and status < 500:
        return ModelError(
            f"The model server answered {status}. The operator should check EMMA_MODEL_URL and EMMA_MODEL_NAME."
        )
    fault = _Passing(f"The model server answered {status}. Try again in a moment.")
    if (asked := response.headers.get("retry-after", "")).isdecimal():
        fault.pause = min(int(asked), LONGEST_RETRY_PAUSE)
    return fault
