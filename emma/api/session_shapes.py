"""Sessions and their messages, in the shapes that Hermes Agent's clients read."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from emma.api.models import MODEL_NAME
from emma.features.conversations.browsing import Overview
from emma.homes.tables.conversations import StoredMessage
from emma.models.messages import stored_message
from emma.models.wire import wire_call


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
    def of(cls, row: StoredMessage) -> Self:
        message = stored_message(row.role, row.text, row.extra)
        return cls(
            id=row.seq,
            session_id=row.session_id,
            role=message.role,
            content=message.text,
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
    """Each result's content is the part of the message around the match."""

    object: Literal["list"] = "list"
    data: list[MessageView]
