"""`POST /chat`: one prompt and one reply, with what the safety filter made of it."""

from typing import Annotated

from fastapi import Request
from pydantic import BaseModel, Field

from emma.api.content import LongText
from emma.api.models import MODEL_NAME
from emma.api.routing import TheServices, private_router, start_turn
from emma.api.streaming import while_connected
from emma.features.turns import Turn, whole
from emma.models.messages import Message

router = private_router()


class SimpleChatRequest(BaseModel):
    prompt: Annotated[LongText, Field(pattern=r"\S")]
    system_prompt: LongText | None = None
    model: str | None = None  # Accepted and ignored: the operator chooses the model


class SimpleChatReply(BaseModel):
    message: str
    model: str
    safety_filter_applied: bool
    safety_filter_enabled: bool


@router.post("/chat")
async def simple_chat(body: SimpleChatRequest, request: Request, services: TheServices) -> SimpleChatReply:
    turn = Turn([Message("user", body.prompt)], [], instructions=body.system_prompt or "", compact=False)
    async with while_connected(request.receive):
        done = await whole(start_turn(request, turn))
    return SimpleChatReply(
        message=done.text,
        model=(services.model and services.model.settings.name) or MODEL_NAME,
        safety_filter_applied=done.blocked,
        safety_filter_enabled=services.safety.enabled,
    )
