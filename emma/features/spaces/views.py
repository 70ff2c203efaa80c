"""A person's spaces as plain values, for the API, the MCP server, the own page and the export."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from emma.base.errors import StorageError
from emma.base.levels import Level
from emma.features.knowledge.library import question_asked
from emma.features.spaces.contents import OPERATOR, Entry, decode_entry
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.lists import lists_in
from emma.features.spaces.search import matches
from emma.features.spaces.tables import SpaceRole, StoredEntry, StoredSpace
from emma.identity.authority import Caller


class MemberView(BaseModel):
    name: str
    role: SpaceRole


class SpaceView(BaseModel):
    name: str
    label: str
    role: SpaceRole
    members: list[MemberView]
    lists: list[str]


class EntryView(BaseModel):
    id: str
    space: str
    kind: str
    title: str | None  # Of its list or document
    text: str | None  # A document's is in its passages.
    author: str | None  # Empty for the operator, and for someone who has left
    by_operator: bool
    created_at: datetime
    done: bool | None


async def space_view(space: Space) -> SpaceView:
    members = [MemberView(name=each.name, role=each.role) for each in (await space.fellows()).values()]
    try:
        lists = [shared.title for shared in await lists_in([space])]
    except StorageError:  # It must not hide the caller's other spaces.
        lists = []
    return SpaceView(name=space.name, label=str(space.seat.label), role=space.seat.role, members=members, lists=lists)


async def entry_views(space: Space, entries: list[Entry]) -> list[EntryView]:
    fellows = await space.fellows()
    return [
        EntryView(
            id=entry.id,
            space=space.name,
            kind=entry.kind,
            title=entry.title or None,
            text=None if entry.kind == "document" else entry.text,
            author=fellows[entry.author].name if entry.author in fellows else None,
            by_operator=entry.author == OPERATOR,
            created_at=datetime.fromtimestamp(entry.at, UTC),
            done=bool(entry.done_at) if entry.kind == "item" else None,
        )
        for entry in await space.read(entries)
    ]


async def search_views(spaces: Spaces, caller: Caller, among: list[Space], query: str) -> list[EntryView]:
    question = await question_asked(spaces.store.embedder, query, caller.principal_id, caller.default_label)
    found = matches([(space, await space.contents()) for space in among], question, 0)
    return [view for space, entry, _ in found for view in await entry_views(space, [entry])]


async def written_by(spaces: Spaces, principal_id: str) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns all that a person has put in any space, even one that they have left, and why any could not be read."""
    theirs = "json_extract(body, '$.author') = :id AND json_extract(body, '$.kind') != 'passage' ORDER BY rowid"
    written, faults = [], []
    for space in await spaces.directory.read(lambda tx: tx.find(StoredSpace, is_closed=False)):
        try:
            rows = await spaces.store.read(space.id, lambda tx: tx.select(StoredEntry, theirs, id=principal_id))
        except StorageError as error:
            if principal_id in await spaces.fellows(space.id):
                faults.append(error.message)
            continue
        for row in rows:
            entry = decode_entry(row.body)
            place = {"space_id": space.id, "space": space.name, "label": str(Level(space.label))}
            said = {"kind": entry.kind, "title": entry.title, "text": row.whole or entry.text, "created_at": entry.at}
            written.append(place | said)
    return written, faults
