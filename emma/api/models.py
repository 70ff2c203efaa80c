"""`GET /v1/models`: `emma`, which is the caller's own choice, and the models that they could choose."""

from collections.abc import Callable, Sequence
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from emma.api.routing import TheCaller, private_router
from emma.base.errors import NotFound, Refused
from emma.identity.resolver import Resolver
from emma.models.registry import DEFAULT, OWN_CHOICE, ListedModel, Models

MODEL_NAME = OWN_CHOICE


class ModelCard(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "emma"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelCard]


def routes(models: Models) -> APIRouter:
    router = private_router()

    @router.get("/v1/models")
    async def list_models(caller: TheCaller) -> ModelList:
        return _listed(models.offered_to(caller.role))

    @router.get("/v1/models/{name}")
    async def get_model(name: str, caller: TheCaller) -> ModelCard:
        if name not in (OWN_CHOICE, *(model.name for model in models.offered_to(caller.role))):
            raise NotFound("There is no such model.", code="model_not_found")
        return ModelCard(id=name)

    return router


def connection_routes(check_connection: Callable[[Request], None], resolver: Resolver, models: Models) -> APIRouter:
    """Returns the list for Open WebUI's key alone, as it routes everyone by whoever listed last. Chat fails closed."""
    for_connection = APIRouter()

    @for_connection.get("/v1/models")
    async def list_models_for_connection(request: Request) -> ModelList:
        try:
            check_connection(request)
        except Refused as refusal:
            raise resolver.refuse("openwebui", refusal) from None
        return _listed(models.offered)

    return for_connection


def name_in_reply(models: Models, asked: str | None) -> str:
    return asked if asked and models.named(asked) else OWN_CHOICE


def _listed(offered: Sequence[ListedModel]) -> ModelList:
    names = [model.name for model in offered]
    return ModelList(data=[ModelCard(id=name) for name in (OWN_CHOICE, *(() if names == [DEFAULT] else names))])
