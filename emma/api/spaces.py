"""`/v1/spaces`. Someone else's space answers exactly as a missing one does."""

from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from emma.api.note_shapes import Limit, Offset
from emma.api.routing import TheHome, private_router
from emma.base.errors import NotFound
from emma.base.ids import new_id
from emma.features.spaces import notes
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.lists import MOST_ITEMS, SharedList
from emma.features.spaces.membership import CODE_DAYS, Memberships
from emma.features.spaces.tables import SpaceRole
from emma.features.spaces.views import EntryView, SpaceView, entry_views, search_views, space_view

T = TypeVar("T")


class SpacePage(BaseModel, Generic[T]):
    data: list[T]
    has_more: bool = False


class NewSpace(BaseModel):
    name: str


class NewSpaceCode(BaseModel):
    role: SpaceRole = SpaceRole.MEMBER


class JoiningCode(BaseModel):
    code: str
    days: int = CODE_DAYS


class NewSpaceNote(BaseModel):
    text: str


class NewSpaceDocument(NewSpaceNote):
    name: str


class NewItems(BaseModel):
    items: Annotated[list[str], Field(min_length=1, max_length=MOST_ITEMS)]


class ItemChange(BaseModel):
    done: bool


def routes(spaces: Spaces, memberships: Memberships) -> APIRouter:
    """`TheHome` stands for its caller here, since it refuses a request whose answer others can read."""
    router = private_router(prefix="/v1/spaces")

    async def named(name: str, home: TheHome) -> Space:
        return await spaces.named(home.caller, name)

    TheSpace = Annotated[Space, Depends(named)]

    async def holding(space: Space, list_name: str, item_id: str) -> SharedList:
        shared = await SharedList.called(space, list_name)
        if all(item.id != item_id for item in await shared.items()):
            raise NotFound("That list has no item with that id.")
        return shared

    @router.get("")
    async def list_spaces(home: TheHome) -> SpacePage[SpaceView]:
        return SpacePage(data=[await space_view(space) for space in await spaces.open_to(home.caller)])

    @router.post("", status_code=201)
    async def create_space(body: NewSpace, home: TheHome) -> SpaceView:
        return await space_view(await memberships.create(home.caller, body.name))

    @router.post("/join", status_code=204)
    async def join_space(body: JoiningCode, home: TheHome) -> None:
        await memberships.join(home.caller, body.code)

    @router.get("/{name}")
    async def get_space(space: TheSpace) -> SpaceView:
        return await space_view(space)

    @router.post("/{name}/codes", status_code=201)
    async def invite_to_space(body: NewSpaceCode, space: TheSpace, home: TheHome) -> JoiningCode:
        """Returns a code that lets one person in."""
        return JoiningCode(code=await memberships.invite(home.caller, space, body.role))

    @router.post("/{name}/leave", status_code=204)
    async def leave_space(space: TheSpace) -> None:
        await memberships.leave(space)

    @router.get("/{name}/notes", response_model_exclude_none=True)
    async def list_space_notes(
        space: TheSpace, home: TheHome, query: str = "", limit: Limit = 100, offset: Offset = 0
    ) -> SpacePage[EntryView]:
        """Lists notes and documents, newest first. With a query, it finds the best matches of any kind."""
        if query:
            return SpacePage(data=(await search_views(spaces, home.caller, [space], query))[:limit])
        kept = (await space.contents()).of_kind("note", "document")[::-1]
        data = await entry_views(space, kept[offset : offset + limit])
        return SpacePage(data=data, has_more=len(kept) > offset + limit)

    @router.post("/{name}/notes", status_code=201, response_model_exclude_none=True)
    async def add_space_note(body: NewSpaceNote, space: TheSpace) -> EntryView:
        return (await entry_views(space, [await notes.keep_note(space, new_id(12), body.text)]))[0]

    @router.post("/{name}/documents", status_code=201, response_model_exclude_none=True)
    async def add_space_document(body: NewSpaceDocument, space: TheSpace) -> EntryView:
        """Keeps a text, in place of the caller's own of the same name."""
        document, _ = await notes.keep_document(space, body.name, body.text)
        return (await entry_views(space, [document]))[0]

    @router.delete("/{name}/notes/{note_id}", status_code=204)
    async def remove_space_note(note_id: str, space: TheSpace) -> None:
        """Removes a note or a document."""
        await notes.remove(space, note_id)

    @router.get("/{name}/lists/{list_name}", response_model_exclude_none=True)
    async def get_list(list_name: str, space: TheSpace) -> SpacePage[EntryView]:
        return SpacePage(data=await entry_views(space, await (await SharedList.called(space, list_name)).items()))

    @router.post("/{name}/lists/{list_name}", status_code=201, response_model_exclude_none=True)
    async def add_items(list_name: str, body: NewItems, space: TheSpace) -> SpacePage[EntryView]:
        """Returns the items that were not on the list already."""
        added = await (await SharedList.called(space, list_name)).add(body.items, lambda: new_id(12))
        return SpacePage(data=await entry_views(space, added))

    @router.patch("/{name}/lists/{list_name}/{item_id}", status_code=204)
    async def tick_item(list_name: str, item_id: str, body: ItemChange, space: TheSpace) -> None:
        await (await holding(space, list_name, item_id)).tick([item_id], done=body.done)

    @router.delete("/{name}/lists/{list_name}/{item_id}", status_code=204)
    async def remove_item(list_name: str, item_id: str, space: TheSpace) -> None:
        await (await holding(space, list_name, item_id)).remove([item_id])

    return router
