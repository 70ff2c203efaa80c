"""`/api/sessions`. Another person's id answers exactly as a missing one does, because it is one."""

from typing import Annotated

from fastapi import Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from emma.api.content import LongText
from emma.api.keyed import checked_session_id
from emma.api.routing import TheCaller, TheHome, TheServices, private_router
from emma.api.session_shapes import (
    DeletedSession,
    MessagePage,
    MessageView,
    OneSession,
    SearchResults,
    SessionPage,
    SessionView,
)
from emma.base.errors import Invalid
from emma.features.conversations import browsing, sessions
from emma.features.conversations.threads import new_session_id
from emma.homes.messages import branch
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

router = private_router(prefix="/api/sessions")

LARGEST_PAGE = 200
Limit = Annotated[int, Query(ge=1), AfterValidator(lambda limit: min(limit, LARGEST_PAGE))]
Offset = Annotated[int, Query(ge=0, le=10**9)]


class NewSession(BaseModel):
    id: str | None = None
    session_id: str | None = None
    title: str | None = None
    system_prompt: LongText | None = None

    def chosen_id(self) -> str:
        chosen = self.session_id if self.id is None else self.id
        return new_session_id() if chosen is None else checked_session_id(chosen)


class SessionChanges(BaseModel):
    model_config = ConfigDict(extra="allow")

    title: str | None = None
    end_reason: Annotated[str, Field(max_length=100)] | None = None


@router.get("")
async def list_sessions(
    home: TheHome, limit: Limit = 50, offset: Offset = 0, source: str | None = None, title: str | None = None
) -> SessionPage:
    found = await home.state.read(lambda tx: browsing.overviews(tx, limit + 1, offset, source=source, title=title))
    data = [SessionView.of(session, home.state.owner) for session in found[:limit]]
    return SessionPage(data=data, limit=limit, offset=offset, has_more=len(found) > limit)


@router.post("", status_code=201)
async def create_session(caller: TheCaller, home: TheHome, body: NewSession | None = None) -> OneSession:
    new = body or NewSession()
    session_id = new.chosen_id()

    def create(tx: HomeTransaction) -> OneSession:
        sessions.create(tx, session_id, caller.channel, new.system_prompt, None)
        sessions.rename(tx, session_id, new.title)
        return _view(tx, caller, session_id)

    return await home.state.write(create)


@router.get("/search")
async def search_sessions(home: TheHome, q: Annotated[str, Query(max_length=1000)], limit: Limit = 20) -> SearchResults:
    """The caller's messages that hold every word of `q`, newest first."""
    found = await home.state.read(lambda tx: browsing.search(tx, q, limit))
    return SearchResults(data=[MessageView.of(row).model_copy(update={"content": part}) for row, part in found])


@router.get("/{session_id}")
async def get_session(session_id: str, caller: TheCaller, home: TheHome) -> OneSession:
    return await home.state.read(lambda tx: _view(tx, caller, session_id))


@router.patch("/{session_id}")
async def update_session(session_id: str, body: SessionChanges, caller: TheCaller, home: TheHome) -> OneSession:
    if body.model_extra:
        raise Invalid("Only title and end_reason can be changed.", code="unsupported_session_field")

    def update(tx: HomeTransaction) -> OneSession:
        sessions.require(tx, session_id)
        if "title" in body.model_fields_set:
            sessions.rename(tx, session_id, body.title)
        if "end_reason" in body.model_fields_set:
            sessions.end(tx, session_id, body.end_reason)
        return _view(tx, caller, session_id)

    return await home.state.write(update, scrub=True)


@router.delete("/{session_id}")
async def delete_session(session_id: str, home: TheHome, services: TheServices) -> DeletedSession:
    await services.runs.delete_session(home, session_id)
    return DeletedSession(id=session_id)


@router.get("/{session_id}/messages")
async def list_messages(
    session_id: str, home: TheHome, limit: Annotated[int, Query(ge=1, le=10**9)] = 10**9, offset: Offset = 0
) -> MessagePage:
    def read(tx: HomeTransaction) -> MessagePage:
        sessions.require(tx, session_id)
        found = branch(tx, session_id, limit + 1, offset)
        data = [MessageView.of(row) for row in found[:limit]]
        return MessagePage(session_id=session_id, data=data, has_more=len(found) > limit)

    return await home.state.read(read)


@router.post("/{session_id}/fork", status_code=201)
async def fork_session(session_id: str, caller: TheCaller, home: TheHome, body: NewSession | None = None) -> OneSession:
    new = body or NewSession()
    copy_id = new.chosen_id()

    def fork(tx: HomeTransaction) -> OneSession:
        sessions.fork(tx, session_id, copy_id, new.title)
        return _view(tx, caller, copy_id)

    return await home.state.write(fork)


def _view(tx: HomeTransaction, caller: Caller, session_id: str) -> OneSession:
    sessions.require(tx, session_id)
    (session,) = browsing.overviews(tx, 1, id=session_id)
    return OneSession(session=SessionView.of(session, caller.principal_id))
