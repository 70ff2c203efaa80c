"""`/v1/tools`: the caller's tool servers, and their own credential for each. A credential is never read back."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from emma.api.routing import TheCaller, TheHome, private_router
from emma.features.tools.toolbox import Toolbox
from emma.text.translations import ENGLISH


class Credential(BaseModel):
    secret: str


def routes(toolbox: Toolbox) -> APIRouter:
    router = private_router(prefix="/v1/tools")

    @router.get("")
    async def list_tool_servers(caller: TheCaller, _: TheHome) -> dict[str, Any]:
        return {"object": "list", "data": await toolbox.status(caller, ENGLISH)}

    @router.put("/{name}/credential")
    async def connect_tool_server(name: str, body: Credential, caller: TheCaller) -> dict[str, Any]:
        await toolbox.connect(caller, name, body.secret)
        return {"name": name, "connected": True}

    @router.delete("/{name}/credential")
    async def disconnect_tool_server(name: str, caller: TheCaller) -> dict[str, Any]:
        await toolbox.disconnect(caller, name)
        return {"name": name, "connected": False}

    return router
