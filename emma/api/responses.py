"""`/v1/responses`. Every id and conversation name is looked up in the caller's own home and nowhere else."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel

from emma.api.bodies import Json
from emma.api.models import name_in_reply
from emma.api.paging import Paging
from emma.api.responses_output import ResponseEvents, finished_response, input_items, output_items, pending_response
from emma.api.responses_request import ResponseRequest
from emma.api.routing import ApiRequest, ChatRoute, TheHome, private_router
from emma.api.shapes import ResponseObject, whole_or_streamed
from emma.api.streaming import SESSION_HEADER, EventStream, while_connected
from emma.base.errors import Invalid
from emma.features.conversations import responses
from emma.features.conversations.threads import Place, Stored, new_session_id
from emma.features.turns import Done, Started, Text, Turn, whole
from emma.homes.home import Home
from emma.homes.messages import ROOT
from emma.identity.authority import Caller

router = private_router(ChatRoute)
stored_router = private_router()


class DeletedResponse(BaseModel):
    id: str
    object: Literal["response.deleted"] = "response.deleted"
    deleted: bool = True


class ItemList(BaseModel):
    object: Literal["list"] = "list"
    data: list[dict[str, Any]]
    first_id: str | None
    last_id: str | None
    has_more: bool


@router.post("/v1/responses", responses=whole_or_streamed(ResponseObject))
async def create_response(body: ResponseRequest, request: ApiRequest) -> Response:
    caller = request.sender if isinstance(request.sender, Caller) else None
    home = request.home() if caller and caller.is_direct else None
    place = Place(chat=body.conversation_name and f"conversation:{body.conversation_name}")
    if caller and body.previous_response_id:
        place = await responses.place_after(home, body.previous_response_id)
    turn = await request.place_turn(body.turn(place))
    if not turn.place.is_named:
        # Naming its session has the whole input stored, which a chained request will need.
        turn = replace(turn, place=Place(new_session_id()))
    is_kept = home is not None and turn.store
    model = name_in_reply(request.app.assistant.models, body.model)
    pending = pending_response(body, turn) | {"store": is_kept, "model": model}
    events = request.start_turn(turn)

    async def finish(done: Done) -> dict[str, Any]:
        response = finished_response(pending, done)
        if caller and is_kept:
            await _save(request.app.homes.of(caller, sources=done.sources), response, turn, done)
        return response

    if not turn.stream:
        async with while_connected(request.receive):
            done = await whole(events)
        return Json(await finish(done), headers={SESSION_HEADER: done.stored.session_id} if done.stored else None)

    async def frames() -> AsyncGenerator[bytes, None]:
        async with aclosing(events):
            async for event in events:
                match event:
                    case Text(delta):
                        yield stream.text(delta)
                    case Started(session_id) if session_id:
                        headers[SESSION_HEADER] = session_id
                    case Done():
                        yield stream.finish(await finish(event))

    stream, headers = ResponseEvents(pending), dict[str, str]()
    return EventStream(frames(), stream.fail, headers)


async def _save(home: Home, response: dict[str, Any], turn: Turn, done: Done) -> None:
    """Stores a response. A command's answer can hold a code, so it keeps only its place in the chain."""
    seq = turn.place.after or ROOT
    stored = done.stored or Stored(turn.place.session_id or new_session_id(), seq + 1, seq)
    await responses.save(home, response["id"], msgspec.json.encode(response | {"output": []}), stored)


@stored_router.get("/v1/responses/{response_id}", response_model=ResponseObject)
async def get_response(response_id: str, home: TheHome) -> Response:
    stored = await responses.require(home, response_id)
    response = msgspec.json.decode(stored.body)
    for reply in (await responses.messages_of(home, stored))[-1:]:
        response["output"] = output_items(response_id, reply, response["status"])
    return Json(response)


@stored_router.delete("/v1/responses/{response_id}")
async def delete_response(response_id: str, home: TheHome) -> DeletedResponse:
    await responses.delete(home, response_id)
    return DeletedResponse(id=response_id)


@stored_router.get("/v1/responses/{response_id}/input_items")
async def list_input_items(
    response_id: str,
    home: TheHome,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    order: Literal["asc", "desc"] = "desc",
    after: str | None = None,
) -> ItemList:
    stored = await responses.require(home, response_id)
    items = input_items(response_id, (await responses.messages_of(home, stored))[:-1])
    items = items if order == "asc" else items[::-1]
    ids = [item["id"] for item in items]
    if after is not None and after not in ids:
        raise Invalid("after: this response has no such item.", param="after")
    start = 0 if after is None else ids.index(after) + 1
    page = Paging(limit, start).cut(items)
    first_id, last_id = (page[0]["id"], page[-1]["id"]) if page else (None, None)
    return ItemList(data=page, first_id=first_id, last_id=last_id, has_more=page.has_more)
