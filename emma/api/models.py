"""`GET /v1/models`: there is one, whatever stands behind it."""

from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from emma.api.routing import private_router
from emma.base.errors import Refused
from emma.identity.resolver import Resolver

MODEL_NAME = "emma"

router = private_router()


class ModelCard(BaseModel):
    id: str = MODEL_NAME
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "emma"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelCard] = [ModelCard()]


@router.get("/v1/models")
async def list_models() -> ModelList:
    return ModelList()


@router.get(f"/v1/models/{MODEL_NAME}")
async def get_model() -> ModelCard:
    return ModelCard()


def connection_routes(check_connection: Callable[[Request], None], resolver: Resolver) -> APIRouter:
    """Returns the list for Open WebUI's key alone, as it routes everyone by whoever listed last. Chat fails closed."""
    for_connection = APIRouter()

    @for_connection.get("/v1/models")
    async def list_models_for_connection(request: Request) -> ModelList:
        try:
            check_connection(request)
        except Refused as refusal:
            raise resolver.refuse("openwebui", refusal) from None
        return ModelList()

    return for_connection
