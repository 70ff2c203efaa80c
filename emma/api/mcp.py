"""`/mcp`: a person's notes for their MCP clients. Each request is resolved and served alone, so there is no session."""

import asyncio
from dataclasses import replace
from functools import cache
from importlib import import_module
from types import ModuleType

from fastapi import APIRouter, Request, Response

from emma.api.routing import services_of, surface_of
from emma.base.errors import Refused

router = APIRouter()


@router.post("/mcp", include_in_schema=False)
async def serve_mcp(request: Request) -> Response:
    services = services_of(request)
    try:
        claim = surface_of(request).claim(request)
        if claim.account or claim.group is not None:
            raise Refused("MCP takes a personal key, and no other identity.", code="conflicting_identity")
    except Refused as refusal:
        raise services.resolver.refuse("mcp", refusal) from None
    caller = await services.resolver.resolve(replace(claim, key_channel="mcp"))
    response: Response = (await asyncio.to_thread(_server)).Exchange(services, caller)
    return response


@cache
def _server() -> ModuleType:
    """The SDK is heavy, so it is loaded by the first request, and off the event loop."""
    return import_module("emma.api.mcp_server")
