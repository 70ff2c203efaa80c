"""`/v1/tools`: the caller's tool servers, and their own credential for each. A credential is never read back."""

from typing import Any

from pydantic import BaseModel

from emma.api.routing import TheCaller, TheHome, TheServices, private_router

router = private_router(prefix="/v1/tools")


class Credential(BaseModel):
    secret: str


@router.get("")
async def list_tool_servers(services: TheServices, caller: TheCaller, _: TheHome) -> dict[str, Any]:
    return {"object": "list", "data": await services.toolbox.status(caller)}


@router.put("/{name}/credential")
async def connect_tool_server(name: str, body: Credential, services: TheServices, caller: TheCaller) -> dict[str, Any]:
    await services.toolbox.connect(caller, name, body.secret)
    return {"name": name, "connected": True}


@router.delete("/{name}/credential")
async def disconnect_tool_server(name: str, services: TheServices, caller: TheCaller) -> dict[str, Any]:
    await services.toolbox.disconnect(caller, name)
    return {"name": name, "connected": False}
