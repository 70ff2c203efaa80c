"""Views across a person's notes: search, a day, moods over time, and the briefing."""

import time
from datetime import date, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from emma.api.note_shapes import Limit, NoteView, Offset, TheReader
from emma.api.routing import private_router
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.briefing import briefing
from emma.features.memory.lines import excerpt
from emma.features.memory.memory import Memory
from emma.features.memory.ranking import search
from emma.homes.notes import OF_KIND, timestamp

router = private_router()

ON_DAY = """
    key IN (
        SELECT key FROM notes WHERE kind IN ('memory', 'segment', 'entity', 'relation', 'promise')
        AND pending = 0 AND label IN (0, 1, 2) AND time >= :start AND time < :end
    ) ORDER BY time, key
"""
FELT = f"{OF_KIND} AND time >= :start AND emotion IS NOT NULL"
PREVIEW_LENGTH, SUMMARY_LINES = 120, 20


class Results(BaseModel):
    results: list[NoteView]


class Day(BaseModel):
    date: date
    summary: str
    data: list[NoteView]
    has_more: bool


class Mood(BaseModel):
    id: str
    session_id: str | None
    time: datetime
    speaker: str | None
    emotion: str | None
    text_preview: str


class Arc(BaseModel):
    data: list[Mood]
    has_more: bool


def search_routes(memory: Memory) -> APIRouter:
    routes = private_router()

    @routes.get("/v1/context", response_model_exclude_none=True)
    async def search_context(reader: TheReader, query: str = "", limit: Limit = 10) -> Results:
        question = await memory.question(reader.home, query)
        return Results(results=await reader.read(lambda tx: search(tx, question, limit)))

    return routes


@router.get("/v1/briefing", response_model_exclude_none=True)
async def get_briefing(reader: TheReader) -> Results:
    """Returns what Emma is told as a conversation opens."""
    return Results(results=await reader.read(briefing))


@router.get("/v1/daily", response_model_exclude_none=True)
async def get_day(reader: TheReader, date: date | None = None, limit: Limit = 1000, offset: Offset = 0) -> Day:
    """Returns a day's notes, in the person's time zone. The summary quotes the fullest, and needs no model."""
    zone = time_zone(await reader.home.state.read(read_profile))
    day = date or datetime.fromtimestamp(time.time(), zone).date()
    midnight = datetime(day.year, day.month, day.day)
    start = timestamp(midnight, zone)
    page = await reader.page(ON_DAY, limit, offset, start=start, end=timestamp(midnight + timedelta(days=1), zone))
    fullest = sorted(enumerate(page.data), key=lambda item: -len(item[1].text))[:SUMMARY_LINES]
    lines = (f"{note.speaker or note.kind}: {excerpt(note.text, 2 * PREVIEW_LENGTH)}" for _, note in sorted(fullest))
    return Day(date=day, summary="\n".join(lines), data=page.data, has_more=page.has_more)


@router.get("/v1/emotions/arc")
async def emotion_arc(
    reader: TheReader,
    days: Annotated[float | None, Query(gt=0, le=36500)] = None,
    limit: Limit = 200,
    offset: Offset = 0,
) -> Arc:
    """Lists the latest segments that came with an emotion, oldest first."""
    start = time.time() - days * 24 * 3600 if days else float("-inf")
    page = await reader.newest(FELT, limit, offset, kind="segment", start=start)
    moods = [Mood.model_validate(dict(note, text_preview=excerpt(note.text, PREVIEW_LENGTH))) for note in page.data]
    return Arc(data=moods[::-1], has_more=page.has_more)
