"""What the memory and context routes share: the clearance that they run at, and how a note is shown."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict, StringConstraints

from emma.api.paging import Page, Paging
from emma.api.routing import ApiRequest
from emma.base.levels import Level, LevelName
from emma.homes.home import Home
from emma.homes.notes import MAX_NAME, Kind, Note, counts, newest, select
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

log = logging.getLogger(__name__)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**6)]


class WithSensitivity(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    sensitivity: str | None = None

    def label(self, caller: Caller) -> Level:
        return caller.default_label if self.sensitivity is None else Level.of_label(self.sensitivity)


class Receipt(BaseModel):
    id: str
    sensitivity: str

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(id=note.id, sensitivity=str(note.label))


class NoteView(Receipt):
    kind: Kind
    text: str
    time: datetime
    pending: bool
    name: str | None = None
    type: str | None = None
    source: str | None = None
    target: str | None = None
    session_id: str | None = None
    speaker: str | None = None
    emotion: str | None = None
    due: datetime | None = None
    done: bool | None = None
    pinned: bool | None = None

    @classmethod
    def of(cls, note: Note) -> Self:
        plain = ("id", "kind", "text", "pending", "type", "source", "target", "session_id", "speaker", "emotion")
        return cls(
            **{field: getattr(note, field) for field in plain},
            sensitivity=str(note.label),
            time=datetime.fromtimestamp(note.time, UTC),
            name=note.text if note.kind == "entity" else None,
            due=None if note.due is None else datetime.fromtimestamp(note.due, UTC),
            done=bool(note.done) if note.kind == "promise" else None,
            pinned=bool(note.standing) or None,
        )


class NotePage(BaseModel):
    data: list[NoteView]
    has_more: bool
    forbidden: list[str] | None = None  # Ids, for deletion


class Deleted(BaseModel):
    id: str
    deleted: bool = True


class NoteReader:
    """Reads the caller's notes, at the lower of their clearance and `sensitivity_max`."""

    def __init__(self, home: Home, route: str) -> None:
        self.home = home
        self._route = route

    async def read(self, find: Callable[[HomeTransaction], list[Note]]) -> list[NoteView]:
        notes, sizes = await self.home.state.read(lambda tx: (find(tx), counts(tx)))
        log.info(
            "[SENSITIVITY] %s: %d→%d notes, %d read (max=%s)", self._route, *sizes, len(notes), self.home.clearance
        )
        return [NoteView.of(note) for note in notes]

    async def page(self, where: str, limit: int, offset: int = 0, /, **values: Any) -> NotePage:
        """Returns a page of the notes that meet a condition, in the order that it gives."""
        return await self._page(lambda tx, count: select(tx, where, count, **values), Paging(limit, offset))

    async def newest(self, where: str | tuple[str, ...], limit: int, offset: int = 0, /, **values: Any) -> NotePage:
        return await self._page(lambda tx, count: newest(tx, where, count, **values), Paging(limit, offset))

    async def _page(self, first: Callable[[HomeTransaction, int], list[Note]], paging: Paging) -> NotePage:
        page = Page(await self.read(lambda tx: first(tx, paging.rows_needed)[paging.offset :]), paging.limit)
        return NotePage(data=page, has_more=page.has_more)


Ceiling = Literal[LevelName, ""]  # It only ever lowers the clearance, and empty is the same as absent.


async def _reader(request: ApiRequest, sensitivity_max: Ceiling = "") -> NoteReader:
    # The route's pattern, since a path may hold a session's name.
    return NoteReader(request.home(Level.of_label(sensitivity_max or "open")), request.scope["route"].path)


async def _home_to_change(request: ApiRequest, sensitivity_max: Ceiling = "") -> Home:
    """Returns the home at the caller's full clearance unless they lower it, since a change shows no text."""
    return request.home(Level.of_label(sensitivity_max or "sensitive"))


TheReader = Annotated[NoteReader, Depends(_reader)]
HomeToChange = Annotated[Home, Depends(_home_to_change)]
