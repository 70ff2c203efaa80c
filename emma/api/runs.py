"""`/v1/runs`, in the shapes that Hermes Agent's clients read."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from emma.api.errors import error_body
from emma.api.keyed import checked_session_id
from emma.api.models import MODEL_NAME
from emma.api.responses_request import TurnInput
from emma.api.routing import ApiRequest, TheCaller, private_router
from emma.api.shapes import STREAMED, TokenUsage
from emma.api.streaming import EventStream, sse
from emma.base.errors import Invalid
from emma.features.conversations.responses import place_after
from emma.features.conversations.threads import Place
from emma.identity.resolver import Resolver
from emma.turn.run import Status
from emma.turn.runs import Runs

CHOICES = ("once", "session", "always", "deny")


class RunRequest(TurnInput):
    session_id: str | None = None


class RunChange(BaseModel):
    run_id: str
    status: Literal["started", "stopping"]


class RunView(BaseModel):
    object: Literal["hermes.run"] = "hermes.run"
    run_id: str
    status: Status
    created_at: float
    updated_at: float
    session_id: str
    model: str = MODEL_NAME
    last_event: str | None
    output: str | None = None
    usage: TokenUsage | None = None
    error: str | None = None


class Approval(BaseModel):
    """A decision on a request. `session` and `always` approve only this one: nothing is approved unseen."""

    choice: str
    all: bool = False


class ApprovalResult(BaseModel):
    object: Literal["hermes.run.approval_response"] = "hermes.run.approval_response"
    run_id: str
    choice: str
    resolved: int


def routes(runs: Runs, resolver: Resolver) -> APIRouter:
    router = private_router(prefix="/v1/runs")

    @router.post("", status_code=202)
    async def start_run(body: RunRequest, caller: TheCaller, request: ApiRequest) -> RunChange:
        place = Place(None if body.session_id is None else checked_session_id(body.session_id))
        if body.previous_response_id:
            place = await place_after(request.home(), body.previous_response_id)
        run = await runs.start(caller, body.turn_at(place, stream=True))
        return RunChange(run_id=run.id, status="started")

    @router.get("/{run_id}")
    async def get_run(run_id: str, caller: TheCaller) -> RunView:
        run = await runs.find(caller, run_id)
        last = run.events[-1] if run.events else {"event": None, "timestamp": run.created_at}
        return RunView(
            run_id=run.id,
            status=run.status,
            created_at=run.created_at,
            updated_at=last["timestamp"],
            session_id=run.session_id,
            last_event=last["event"],
            **run.outcome,
        )

    @router.get("/{run_id}/events", response_class=Response, responses=STREAMED)
    async def follow_run(run_id: str, caller: TheCaller) -> Response:
        """Streams every event from the first, however often it is asked for."""
        run = await runs.find(caller, run_id)

        async def frames() -> AsyncGenerator[bytes, None]:
            async with aclosing(run.follow()) as batches:
                async for batch in batches:
                    await resolver.confirm(caller)
                    closing = batch and batch[-1]["event"].startswith("run.")
                    yield b"".join(map(sse, batch)) + (b": stream closed\n\n" if closing else b"") or b": keepalive\n\n"

        return EventStream(frames(), lambda error: sse(error_body(error)))

    @router.post("/{run_id}/approval")
    async def approve_run(run_id: str, body: Approval, caller: TheCaller) -> ApprovalResult:
        if body.choice not in CHOICES:
            raise Invalid(f"choice is one of {', '.join(CHOICES)}.", code="invalid_approval_choice", param="choice")
        resolved = await runs.decide(caller, run_id, body.choice, everything=body.all)
        return ApprovalResult(run_id=run_id, choice=body.choice, resolved=resolved)

    @router.post("/{run_id}/stop")
    async def stop_run(run_id: str, caller: TheCaller) -> RunChange:
        await runs.stop(caller, run_id)
        return RunChange(run_id=run_id, status="stopping")

    return router
