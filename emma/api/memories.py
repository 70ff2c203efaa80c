"""`/v1/memories`, and the routes that every kind of note with an id of Emma's has alike."""

from datetime import datetime
from functools import partial
from typing import Any

from fastapi import APIRouter
from pydantic import ConfigDict

from emma.api.note_shapes import (
    Deleted,
    HomeToChange,
    Limit,
    NotePage,
    NoteView,
    Offset,
    Receipt,
    TheReader,
    WithSensitivity,
)
from emma.api.routing import TheHome, private_router
from emma.base.errors import NotFound
from emma.features.account.profile import read_profile, time_zone
from emma.features.memory.memory import Memory
from emma.features.memory.receipts import pin_warning
from emma.homes.home import Home
from emma.homes.notes import OF_KIND, Kind, find, forbidden_ids, timestamp
from emma.text.translations import ENGLISH


class NewMemory(WithSensitivity):
    text: str


class NoteChanges(WithSensitivity):
    """Changes to a note. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")


class MemoryChanges(NoteChanges):
    text: str | None = None
    pinned: bool | None = None


class ChangeReceipt(Receipt):
    warning: str | None = None


def routes(memory: Memory) -> APIRouter:
    router = private_router()

    @router.post("/v1/memories")
    async def add_memory(body: NewMemory, home: TheHome) -> Receipt:
        return await save_memory(memory, home, body)

    add_note_routes(router, memory, "/v1/memories", "memory", MemoryChanges)

    return router


async def save_memory(memory: Memory, home: Home, new: NewMemory) -> Receipt:
    label = None if new.sensitivity is None else new.label(home.caller)
    return Receipt.of((await memory.remember(home, new.text, label)).note)


def add_note_routes(router: APIRouter, memory: Memory, path: str, kind: Kind, changes: type[NoteChanges]) -> None:
    """Adds the routes that list, read, change and delete one kind of note."""

    @router.get(path, name=f"list_{kind}", response_model_exclude_none=True)
    async def list_notes(reader: TheReader, limit: Limit = 200, offset: Offset = 0) -> NotePage:
        page = await reader.newest(OF_KIND, limit, offset, kind=kind)
        page.forbidden = await reader.home.state.read(lambda tx: forbidden_ids(tx, kind)) or None
        return page

    @router.get(path + "/{id}", name=f"get_{kind}", response_model_exclude_none=True)
    async def get_note(id: str, reader: TheReader) -> NoteView:
        for note in (await reader.page("id = :id AND +kind = :kind", 1, id=id, kind=kind)).data:
            return note
        raise NotFound(f"No {kind} of yours has that id within sensitivity_max, which is open unless you raise it.")

    @router.patch(path + "/{id}", name=f"change_{kind}", response_model_exclude_none=True)
    async def change_note(
        id: str,
        body: changes,  # type: ignore[valid-type]
        home: HomeToChange,
    ) -> ChangeReceipt:
        fields = await fields_of(body, home)
        which = partial(find, note_id=id, kind=kind)
        if "text" in fields:
            note = (await memory.correct(home, which, **fields)).note
        else:
            note = await memory.change(home, which, **fields)
        return ChangeReceipt(id=note.id, sensitivity=str(note.label), warning=pin_warning(note, ENGLISH))

    @router.delete(path + "/{id}", name=f"forget_{kind}")
    async def forget_note(id: str, home: HomeToChange) -> Deleted:
        await memory.forget(home, lambda tx: find(tx, id, kind))
        return Deleted(id=id)


async def in_own_zone(home: Home, *moments: datetime | None) -> list[float | None]:
    zone = time_zone(await home.state.read(read_profile))
    return [None if moment is None else timestamp(moment, zone) for moment in moments]


async def fields_of(body: NoteChanges, home: Home) -> dict[str, Any]:
    fields = body.model_dump(exclude_none=True)
    if fields.pop("sensitivity", None) is not None:
        fields["own_label"] = body.label(home.caller)
    if "pinned" in fields:
        fields["standing"] = fields.pop("pinned")
    if "name" in fields:
        fields["text"] = fields.pop("name")
    if "due" in fields:
        (fields["due"],) = await in_own_zone(home, fields["due"])
    return fields
