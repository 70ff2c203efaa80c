"""The MCP server's tools, on the official SDK."""

import logging
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

from fastapi import Response
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, Field, ValidationError
from starlette.types import Receive, Scope, Send

from emma import __version__
from emma.api.context import Results
from emma.api.memories import NewMemory, save_memory
from emma.api.note_shapes import NotePage, NoteReader
from emma.base.errors import EmmaError
from emma.features.memory.memory import Memory
from emma.features.memory.ranking import search
from emma.features.usage.queues import Queues
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.homes.notes import OF_KIND
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver

# It would log what clients send.
logging.getLogger("mcp.server").setLevel(logging.CRITICAL)

Limit = Annotated[int, Field(ge=1, le=1000)]


class SearchArguments(BaseModel):
    query: str
    limit: Limit = 10


class PageArguments(BaseModel):
    limit: Limit = 200
    offset: Annotated[int, Field(ge=0, le=10**6)] = 0


async def _search(memory: Memory, home: Home, asked: SearchArguments) -> Results:
    reader = NoteReader(home, "mcp search")
    question = await memory.question(home, asked.query)
    return Results(results=await reader.read(lambda tx: search(tx, question, asked.limit)))


async def _entities(memory: Memory, home: Home, page: PageArguments) -> NotePage:
    return await NoteReader(home, "mcp entities").newest(OF_KIND, page.limit, page.offset, kind="entity")


class McpTool(NamedTuple):
    description: str
    arguments: type[BaseModel]
    run: Callable[[Memory, Home, Any], Awaitable[BaseModel]]
    read_only: bool = True


TOOLS = {
    "search": McpTool("Search the user's notes and transcripts, best match first.", SearchArguments, _search),
    "entities": McpTool(
        "List the people, places and things in the user's notes, newest first.", PageArguments, _entities
    ),
    "remember": McpTool(
        "Save a note, when the user asks you to. `sensitivity` is open, private, sensitive or forbidden.",
        NewMemory,
        save_memory,
        read_only=False,
    ),
}
LISTING = types.ListToolsResult(
    tools=[
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.arguments.model_json_schema(),
            annotations=types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False),
        )
        for name, tool in TOOLS.items()
    ]
)


class McpExchange(Response):
    """One request, answered by a server that knows only its caller."""

    def __init__(self, caller: Caller, resolver: Resolver, queues: Queues, homes: Homes, memory: Memory) -> None:
        super().__init__()
        self._caller = caller
        self._resolver = resolver
        self._queues = queues
        self._homes = homes
        self._memory = memory

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = Server("emma", version=__version__, on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list_tools(self, context: object, params: object) -> types.ListToolsResult:
        return LISTING

    async def _call_tool(self, context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        caller = self._caller
        if not (tool := TOOLS.get(params.name)):
            return _failure(f"The tools are {', '.join(TOOLS)}.")
        try:
            arguments = tool.arguments.model_validate(params.arguments or {})
        except ValidationError as error:
            fault = error.errors()[0]
            return _failure(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}")
        try:
            async with self._queues.admit(caller.principal_id):
                await self._resolver.confirm(caller)
                result = await tool.run(self._memory, self._homes.of(caller), arguments)
        except EmmaError as error:
            return _failure(error.message)
        return types.CallToolResult(
            content=[types.TextContent(text=result.model_dump_json(exclude_none=True))],
            structured_content=result.model_dump(mode="json", exclude_none=True),
        )


def _failure(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
