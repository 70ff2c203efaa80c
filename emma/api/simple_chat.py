"""`POST /chat`: one prompt and one reply, with what the safety filter made of it."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from emma.api.content import LongText
from emma.api.models import MODEL_NAME
from emma.api.routing import ApiRequest, private_router
from emma.api.streaming import while_connected
from emma.features.turns import Turn, whole
from emma.models.messages import Message
from emma.models.registry import Models
from emma.turn.safety import SafetyFilter


class SimpleChatRequest(BaseModel):
    prompt: Annotated[LongText, Field(pattern=r"\S")]
    system_prompt: LongText | None = None
    model: str | None = None


class SimpleChatReply(BaseModel):
    message: str
    model: str
    safety_filter_applied: bool
    safety_filter_enabled: bool


def routes(models: Models, safety: SafetyFilter) -> APIRouter:
    router = private_router()

    @router.post("/chat")
    async def simple_chat(body: SimpleChatRequest, request: ApiRequest) -> SimpleChatReply:
        said, caller = [Message("user", body.prompt)], request.caller
        turn = Turn(said, [], instructions=body.system_prompt or "", compact=False, model=body.model)
        model = models.for_chat(caller.role, caller.principal_id if caller.is_direct else None, body.model)
        async with while_connected(request.receive):
            done = await whole(request.start_turn(turn))
        return SimpleChatReply(
            message=done.text,
            model=(model.client.settings.name if model else None) or MODEL_NAME,
            safety_filter_applied=done.blocked,
            safety_filter_enabled=safety.enabled,
        )

    return router
