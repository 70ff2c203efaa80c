"""`/mcp`: a person's notes for their MCP clients. Each request is resolved and served alone, so there is no session."""

import asyncio
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response

from emma.api.keyed import KeyedSurface
from emma.base.errors import Refused
from emma.features.memory.memory import Memory
from emma.features.spaces.chat import SpaceChat
from emma.features.usage.queues import Queues
from emma.homes.homes import Homes
from emma.identity.resolver import Resolver

if TYPE_CHECKING:
    from emma.api.mcp_server import McpExchange


def routes(resolver: Resolver, queues: Queues, homes: Homes, memory: Memory, space_chat: SpaceChat) -> APIRouter:
    router = APIRouter()

    @router.post("/mcp", include_in_schema=False)
    async def serve_mcp(request: Request) -> Response:
        try:
            claim = KeyedSurface().claim(request)
            if claim.account or claim.group is not None:
                raise Refused("MCP takes a personal key, and no other identity.", code="conflicting_identity")
        except Refused as refusal:
            raise resolver.refuse("mcp", refusal) from None
        caller = await resolver.resolve(replace(claim, key_channel="mcp"))
        exchange = await asyncio.to_thread(_exchange_class)
        return exchange(caller, resolver, queues, homes, memory, space_chat)

    return router


@cache
def _exchange_class() -> "type[McpExchange]":
    """Imports the server. The SDK is heavy, so the first request loads it, off the event loop."""
    from emma.api.mcp_server import McpExchange

    return McpExchange
