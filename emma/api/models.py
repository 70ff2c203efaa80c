"""`GET /v1/models`: there is one, whatever stands behind it."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from emma.api.routing import private_router, services_of
from emma.base.errors import Refused

MODEL_NAME = "emma"

router = private_router()
openwebui_router = APIRouter()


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


@openwebui_router.get("/v1/models")
async def list_models_for_connection(request: Request) -> ModelList:
    """Open WebUI routes everyone by whoever listed last, so its key alone gets the list. Chat still fails closed."""
    try:
        request.app.state.surface.check_connection(request)
    except Refused as refusal:
        raise services_of(request).resolver.refuse("openwebui", refusal) from None
    return ModelList()
