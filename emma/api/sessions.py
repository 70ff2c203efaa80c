"""`/api/sessions`. Another person's id answers exactly as a missing one does, because it is one."""

from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from emma.api.content import LongText
from emma.api.keyed import checked_session_id
from emma.api.models import MODEL_NAME
from emma.api.paging import Paging
from emma.api.routing import TheCaller, TheHome, private_router
from emma.base.errors import Invalid
from emma.features.conversations import browsing, sessions
from emma.features.conversations.browsing import Overview
from emma.features.conversations.searching import ConversationSearch
from emma.features.conversations.threads import new_session_id
from emma.homes.messages import branch
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.homes.typed_words import as_typed
from emma.identity.authority import Caller
from emma.models.messages import stored_message
from emma.models.wire import wire_call
from emma.turn.runs import Runs


class SessionView(BaseModel):
    id: str
    source: str
    user_id: str
    title: str | None
    preview: str
    started_at: float
    last_active: float
    ended_at: float | None
    end_reason: str | None
    parent_session_id: str | None
    has_system_prompt: bool
    message_count: int
    tool_call_count: int
    api_call_count: int
    input_tokens: int
    output_tokens: int
    model: str = MODEL_NAME
    # Emma keeps none of these.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated_cost_usd: float | None = None
    actual_cost_usd: float | None = None
    has_model_config: bool = False

    @classmethod
    def of(cls, overview: Overview, owner: str) -> Self:
        session = overview.session
        return cls(
            id=session.id,
            source=session.source,
            user_id=owner,
            title=overview.title,
            preview=overview.preview,
            started_at=session.started_at,
            last_active=session.last_active,
            ended_at=session.ended_at,
            end_reason=session.end_reason,
            parent_session_id=session.forked_from,
            has_system_prompt=bool(session.instructions),
            message_count=overview.message_count,
            tool_call_count=overview.calls,
            api_call_count=overview.replies,
            input_tokens=overview.prompt_tokens,
            output_tokens=overview.completion_tokens,
        )


class OneSession(BaseModel):
    object: Literal["hermes.session"] = "hermes.session"
    session: SessionView


class SessionPage(BaseModel):
    object: Literal["list"] = "list"
    data: list[SessionView]
    limit: int
    offset: int
    has_more: bool


class DeletedSession(BaseModel):
    object: Literal["hermes.session.deleted"] = "hermes.session.deleted"
    id: str
    deleted: bool = True


class MessageView(BaseModel):
    id: int
    session_id: str
    role: str
    content: str
    tool_call_id: str | None
    tool_calls: list[dict[str, Any]] | None
    timestamp: float
    token_count: int | None
    finish_reason: str | None
    tool_name: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None

    @classmethod
    def of(cls, row: StoredMessage, content: str) -> Self:
        message = stored_message(row.role, row.text, row.extra)
        return cls(
            id=row.seq,
            session_id=row.session_id,
            role=message.role,
            content=content,
            tool_call_id=message.call_id,
            tool_calls=[wire_call(call) for call in message.calls] or None,
            timestamp=row.created_at,
            token_count=row.completion_tokens or None,
            finish_reason="tool_calls" if message.calls else "stop" if message.role == "assistant" else None,
        )


class MessagePage(BaseModel):
    object: Literal["list"] = "list"
    session_id: str
    data: list[MessageView]
    has_more: bool


class SearchResults(BaseModel):
    """The messages that were found, each cut down to the part around the match."""

    object: Literal["list"] = "list"
    data: list[MessageView]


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


def routes(runs: Runs, search: ConversationSearch) -> APIRouter:
    router = private_router(prefix="/api/sessions")

    @router.get("")
    async def list_sessions(
        home: TheHome, limit: Limit = 50, offset: Offset = 0, source: str | None = None, title: str | None = None
    ) -> SessionPage:
        paging = Paging(limit, offset)
        page = await home.state.read(
            lambda tx: paging.fetch(partial(browsing.overviews, tx, source=source, title=title))
        )
        data = [SessionView.of(session, home.state.owner) for session in page]
        return SessionPage(data=data, limit=limit, offset=offset, has_more=page.has_more)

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
    async def search_sessions(
        home: TheHome, q: Annotated[str, Query(max_length=1000)], limit: Limit = 20
    ) -> SearchResults:
        """Lists the caller's messages that hold every word of `q`, newest first, then their own of like meaning."""
        found = await search.messages(home, q, limit)
        return SearchResults(data=[MessageView.of(row, part) for row, part in found])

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
    async def delete_session(session_id: str, home: TheHome) -> DeletedSession:
        await runs.delete_session(home, session_id)
        return DeletedSession(id=session_id)

    @router.get("/{session_id}/messages")
    async def list_messages(
        session_id: str, home: TheHome, limit: Annotated[int, Query(ge=1, le=10**9)] = 10**9, offset: Offset = 0
    ) -> MessagePage:
        def read(tx: HomeTransaction) -> MessagePage:
            sessions.require(tx, session_id)
            page = Paging(limit, offset).fetch(partial(branch, tx, session_id))
            data = [MessageView.of(row, as_typed(tx, row)) for row in page]
            return MessagePage(session_id=session_id, data=data, has_more=page.has_more)

        return await home.state.read(read)

    @router.post("/{session_id}/fork", status_code=201)
    async def fork_session(
        session_id: str, caller: TheCaller, home: TheHome, body: NewSession | None = None
    ) -> OneSession:
        new = body or NewSession()
        copy_id = new.chosen_id()

        def fork(tx: HomeTransaction) -> OneSession:
            sessions.fork(tx, session_id, copy_id, new.title)
            return _view(tx, caller, copy_id)

        return await home.state.write(fork)

    return router


def _view(tx: HomeTransaction, caller: Caller, session_id: str) -> OneSession:
    sessions.require(tx, session_id)
    (session,) = browsing.overviews(tx, 1, id=session_id)
    return OneSession(session=SessionView.of(session, caller.principal_id))
