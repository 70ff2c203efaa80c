"""Speaking MCP. The SDK is heavy, so this module is imported only once a server is in use.

A connection serves one request of one person and is closed after it, so no session, cookie or process is ever shared.
"""

import logging
import subprocess
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import cache
from typing import Any, TextIO, cast

import httpx2
import msgspec
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import EmbeddedResource, ResourceLink, TextContent, TextResourceContents

from emma.base.phrases import Phrase
from emma.features.tools.oauth import OAuthAccount
from emma.features.tools.servers import Server
from emma.features.tools.values import MAX_TOOLS, RemoteTool, ToolFailed, ToolResult

Proof = str | OAuthAccount | None  # Of who is calling

MOST_MEGABYTES = 30  # Of one connection's answers, once unpacked. It leaves room for pictures.

# It would log what servers send.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)

_certificates = cache(httpx2.create_ssl_context)  # Loading them takes longer than most calls.


async def list_tools(server: Server, secret: Proof) -> list[RemoteTool]:
    tools: list[RemoteTool] = []
    async with _connected(server, secret) as client:
        cursor = None
        while len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                read_only = bool(tool.annotations and tool.annotations.read_only_hint)
                tools.append(RemoteTool(tool.name, tool.description or "", tool.input_schema, read_only))
            if not (cursor := page.next_cursor):
                break
    if len(tools) > MAX_TOOLS:
        too_many = Phrase(
            "{server} has more than {most} tools, which is more than a model can be offered.",
            server=server.name,
            most=MAX_TOOLS,
        )
        raise ToolFailed(too_many)
    return tools


async def call_tool(server: Server, secret: Proof, name: str, arguments: dict[str, Any]) -> ToolResult:
    async with _connected(server, secret) as client:
        result = await client.call_tool(name, arguments)
    text = "\n".join(map(_as_text, result.content))
    if not text and result.structured_content is not None:
        text = msgspec.json.encode(result.structured_content).decode()
    return ToolResult(text, bool(result.is_error))


class _Answers:
    """Watches one connection's HTTP answers. The SDK would read a JSON body into memory, however long it is."""

    def __init__(self) -> None:
        self.statuses: set[int] = set()
        self._size = 0

    @property
    def are_too_large(self) -> bool:
        return self._size > MOST_MEGABYTES * 10**6

    async def watch(self, response: httpx2.Response) -> None:
        self.statuses.add(response.status_code)
        unpacked = response.aiter_bytes

        async def counted(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
            async with aclosing(unpacked(chunk_size)) as chunks:
                async for chunk in chunks:
                    self._size += len(chunk)
                    if self.are_too_large:
                        raise httpx2.ReadError("The answer is too large")
                    yield chunk

        response.aiter_bytes = counted  # type: ignore[method-assign]


@asynccontextmanager
async def _connected(server: Server, secret: Proof) -> AsyncIterator[Client]:
    answers = _Answers()
    own = {server.credential: secret} if server.credential and isinstance(secret, str) else {}
    account = secret if isinstance(secret, OAuthAccount) else None
    try:
        async with AsyncExitStack() as stack:
            if server.url:
                headers = {name: _header_value(name, value) for name, value in own.items()}
                http = httpx2.AsyncClient(
                    headers=headers,
                    auth=account.auth if account else None,
                    timeout=None,
                    verify=_certificates(),
                    event_hooks={"response": [answers.watch]},
                )
                transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
            else:
                # The SDK passes on PATH, HOME and the like, and none of Emma's own settings.
                program = StdioServerParameters(command=server.command[0], args=list(server.command[1:]), env=own)
                transport = stdio_client(program, cast(TextIO, subprocess.DEVNULL))  # Its log could hold content.
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if account and isinstance(error, AuthorizationRequiredError):
            account.challenge = error.challenge
            again = Phrase("{server} wants you to sign in again. Send /login, and open Tools.", server=server.name)
            raise ToolFailed(again, code="tool_credential") from None
        if answers.statuses & {401, 403} and not account:
            refusal = Phrase("{server} did not accept your credential.", server=server.name)
            raise ToolFailed(refusal, code="tool_credential") from None
        # The error's own words could hold the address, or anything else that the server chose.
        cause = f"> {MOST_MEGABYTES} MB" if answers.are_too_large else type(error).__name__
        fault = Phrase("{server} gave no proper answer ({cause}).", server=server.name, cause=cause)
        raise ToolFailed(fault) from None


def _header_value(header: str, secret: str) -> str:
    return f"Bearer {secret}" if header.lower() == "authorization" and " " not in secret else secret


def _as_text(part: Any) -> str:
    match part:
        case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
            return text
        case ResourceLink(name=name, uri=uri):
            return f"{name}: {uri}"
    return f"(A part of type {part.type} is left out.)"
