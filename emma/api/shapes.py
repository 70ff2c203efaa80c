"""For the OpenAPI document: the bodies that a turn's routes build by hand, because validating them costs too much."""

from typing import Any, Literal

from pydantic import BaseModel

STREAMED: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


class ChatUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatReply(BaseModel):
    role: Literal["assistant"]
    content: str | None
    tool_calls: list[dict[str, Any]] = []


class ChatChoice(BaseModel):
    index: int
    message: ChatReply
    finish_reason: Literal["stop", "length", "tool_calls"]


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage


class TokenUsage(BaseModel):
    input_tokens: int
    output_tokens: int
    total_tokens: int


class ResponseObject(BaseModel):
    """Open Responses' response object. Its other fields repeat the request's."""

    id: str
    object: Literal["response"]
    created_at: int
    status: Literal["in_progress", "completed", "incomplete", "failed"]
    model: str
    previous_response_id: str | None
    store: bool
    output: list[dict[str, Any]]
    usage: TokenUsage | None


class SessionReply(BaseModel):
    object: Literal["hermes.session.chat.completion"]
    session_id: str
    message: ChatReply
    usage: TokenUsage


def whole_or_streamed(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": model, **STREAMED[200]}}
