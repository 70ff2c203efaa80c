"""`/v1/entities`, `/v1/relations` and `/v1/promises`."""

import time
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from msgspec.structs import replace
from pydantic import BaseModel

from emma.api.memories import NoteChanges, add_note_routes, in_own_zone
from emma.api.note_shapes import Limit, Name, NotePage, NoteView, Offset, Receipt, TheReader, WithSensitivity
from emma.api.routing import TheHome, private_router
from emma.features.memory.briefing import DUE
from emma.features.memory.memory import Memory
from emma.homes.home import Home
from emma.homes.notes import OF_KIND, PENDING, Note, relation, select
from emma.homes.transaction import HomeTransaction

ENTITY = "id = :id AND +kind = 'entity'"


class Confirmable(WithSensitivity):
    pending: bool = False


class NewEntity(Confirmable):
    type: Name
    name: Name


class NewRelation(Confirmable):
    source: Name  # An entity's name or id
    type: Name
    target: Name


class NewPromise(Confirmable):
    text: str
    due: datetime | None = None


class Confirmation(NoteChanges):
    pending: bool | None = None


class EntityChanges(Confirmation):
    type: Name | None = None
    name: Name | None = None


class PromiseChanges(Confirmation):
    text: str | None = None
    due: datetime | None = None
    done: bool | None = None


class Cluster(BaseModel):
    type: str
    entities: list[NoteView]


class Clusters(BaseModel):
    clusters: list[Cluster]
    has_more: bool


def routes(memory: Memory) -> APIRouter:
    router = private_router()

    @router.post("/v1/entities")
    async def add_entity(body: NewEntity, home: TheHome) -> Receipt:
        return await _save(memory, home, body, Note("entity", body.name, body.label(home.caller), type=body.type))

    @router.post("/v1/relations")
    async def add_relation(body: NewRelation, home: TheHome) -> Receipt:
        def between_names(tx: HomeTransaction) -> Note:
            ends = {note.id: note for end in (body.source, body.target) for note in select(tx, ENTITY, 1, id=end)}
            source, target = (ends[end].text if end in ends else end for end in (body.source, body.target))
            return relation(source, body.type, target, body.label(home.caller))

        return await _save(memory, home, body, await home.state.read(between_names))

    @router.post("/v1/promises")
    async def add_promise(body: NewPromise, home: TheHome) -> Receipt:
        (due,) = await in_own_zone(home, body.due)
        return await _save(memory, home, body, Note("promise", body.text.strip(), body.label(home.caller), due=due))

    @router.get("/v1/entities/clustered", response_model_exclude_none=True)
    async def clustered_entities(reader: TheReader, limit: Limit = 1000, offset: Offset = 0) -> Clusters:
        """Groups the entities by type, the largest cluster first."""
        page = await reader.newest(OF_KIND, limit, offset, kind="entity")
        by_type: dict[str, list[NoteView]] = {}
        for entity in page.data:
            by_type.setdefault((entity.type or "").lower(), []).append(entity)
        clusters = [Cluster(type=type, entities=entities) for type, entities in by_type.items()]
        return Clusters(clusters=sorted(clusters, key=lambda cluster: -len(cluster.entities)), has_more=page.has_more)

    @router.get("/v1/entities/pending", response_model_exclude_none=True)
    async def pending_notes(reader: TheReader, limit: Limit = 200, offset: Offset = 0) -> NotePage:
        """Lists the entities, relations and promises that wait to be confirmed."""
        return await reader.newest(PENDING, limit, offset)

    @router.get("/v1/promises/due", response_model_exclude_none=True)
    async def due_promises(
        reader: TheReader, days: Annotated[float, Query(ge=0, le=36500)] = 7, limit: Limit = 200, offset: Offset = 0
    ) -> NotePage:
        """Lists the promises that are overdue or due within `days`, soonest first, then those with no date."""
        return await reader.page(DUE, limit, offset, kind="promise", until=time.time() + days * 24 * 3600)

    add_note_routes(router, memory, "/v1/entities", "entity", EntityChanges)

    add_note_routes(router, memory, "/v1/relations", "relation", Confirmation)

    add_note_routes(router, memory, "/v1/promises", "promise", PromiseChanges)

    return router


async def _save(memory: Memory, home: Home, body: Confirmable, note: Note) -> Receipt:
    (kept,) = await memory.save(home, [replace(note, pending=body.pending)])
    return Receipt.of(kept)
