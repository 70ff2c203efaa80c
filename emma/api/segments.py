"""Transcripts: `/v1/segments` takes them in, and `/v1/sessions/{id}/segments` reads, changes and forgets them."""

import asyncio
import time
from collections import Counter
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from emma.api.memories import MemoryChanges, fields_of
from emma.api.note_shapes import (
    Deleted,
    HomeToChange,
    Limit,
    Name,
    NotePage,
    Offset,
    Receipt,
    TheReader,
    WithSensitivity,
)
from emma.api.routing import TheHome, private_router
from emma.base.errors import Invalid, NotFound
from emma.base.responsiveness import paced
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.memory import Memory
from emma.homes.notes import IN_SESSION, MAX_NAME, MAX_TEXT, Note, find, timestamp

SESSION = "/v1/sessions/{session_id:path}/segments"


class NewSegment(WithSensitivity):
    id: Name
    speaker: Annotated[str, Field(max_length=MAX_NAME)] | None = None
    text: Annotated[str, Field(max_length=MAX_TEXT)]
    time: datetime | None = None
    emotion: Annotated[str, Field(max_length=MAX_NAME)] | None = None


class NewSegments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    session_id: Name
    segments: Annotated[list[NewSegment], Field(max_length=100_000, fail_fast=True)]


class Ingested(BaseModel):
    session_id: str
    segments: list[Receipt]


def routes(memory: Memory) -> APIRouter:
    router = private_router()

    @router.post("/v1/segments")
    async def add_segments(body: NewSegments, home: TheHome) -> Ingested:
        """Stores a transcript's segments. One whose id the session already has is replaced."""
        for id, count in Counter(segment.id for segment in body.segments).most_common(1):
            if count > 1:
                raise Invalid(f"{count} segments have the id {id!r}.", param="segments")
        now, zone = time.time(), time_zone(await home.state.read(read_profile))

        def as_notes() -> list[Note]:
            return [
                Note(
                    "segment",
                    segment.text,
                    segment.label(home.caller),
                    id=segment.id,
                    time=now if segment.time is None else timestamp(segment.time, zone),
                    session_id=body.session_id,
                    speaker=segment.speaker or None,
                    emotion=segment.emotion or None,
                )
                for segment in paced(body.segments)
            ]

        kept = await memory.save(home, await asyncio.to_thread(as_notes))
        receipts = await asyncio.to_thread(lambda: [Receipt.of(note) for note in paced(kept)])
        return Ingested(session_id=body.session_id, segments=receipts)

    @router.get(SESSION, response_model_exclude_none=True)
    async def list_segments(session_id: str, reader: TheReader, limit: Limit = 1000, offset: Offset = 0) -> NotePage:
        """Lists a session's segments as they came. One that is missing, another's or wholly hidden has none."""
        return await reader.page(IN_SESSION, limit, offset, session_id=session_id)

    @router.delete(SESSION)
    async def forget_transcript(session_id: str, home: HomeToChange) -> Deleted:
        if not await memory.forget_all(home, session_id):
            raise NotFound("No transcript of yours has that id here.")
        return Deleted(id=session_id)

    @router.patch(SESSION + "/{id:path}")
    async def change_segment(session_id: str, id: str, body: MemoryChanges, home: HomeToChange) -> Receipt:
        fields = await fields_of(body, home)
        return Receipt.of(await memory.change(home, lambda tx: find(tx, id, "segment", session_id), **fields))

    @router.delete(SESSION + "/{id:path}")
    async def forget_segment(session_id: str, id: str, home: HomeToChange) -> Deleted:
        await memory.forget(home, lambda tx: find(tx, id, "segment", session_id))
        return Deleted(id=id)

    return router
