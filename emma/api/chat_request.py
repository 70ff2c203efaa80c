"""The body of `POST /v1/chat/completions`. Fields that are not declared here never reach the model server."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from emma.api.content import (
    MAX_MESSAGES,
    Content,
    Function,
    Sampling,
    TokenLimit,
    message_of,
    require_content,
    split_messages,
)
from emma.features.turns import Turn
from emma.models.messages import Message, ToolCall


class CalledFunction(BaseModel):
    name: str
    arguments: str


class ChatToolCall(BaseModel):
    id: str
    function: CalledFunction


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content | None = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | None = None

    def message(self) -> Message:
        if self.role == "assistant" and self.tool_calls:
            calls = tuple(ToolCall(call.id, call.function.name, call.function.arguments) for call in self.tool_calls)
            return message_of("assistant", self.content, calls=calls)
        if self.role == "tool":
            return message_of("tool", self.content, call_id=self.tool_call_id)
        return message_of("system" if self.role == "developer" else self.role, self.content)


class ChatTool(BaseModel):
    type: Literal["function"]
    function: Function


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatSampling(Sampling):
    max_tokens: TokenLimit | None = None
    max_completion_tokens: TokenLimit | None = None
    stop: str | list[str] | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    response_format: dict[str, Any] | None = None
    reasoning_effort: str | None = None


SAMPLING_FIELDS = frozenset(ChatSampling.model_fields)


class ChatRequest(ChatSampling):
    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
    model: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    store: bool | None = None
    n: Literal[1] | None = None
    tools: Annotated[list[ChatTool], Field(max_length=256)] | None = None
    tool_choice: Literal["auto", "none", "required"] | dict[str, Any] | None = None

    def turn(self) -> Turn:
        instructions, history, said = split_messages([message.message() for message in self.messages])
        require_content(said or history, "messages")
        options = {name: getattr(self, name) for name in sorted(self.model_fields_set & SAMPLING_FIELDS)}
        if self.tools:
            options["tool_choice"] = self.tool_choice
        return Turn(
            said,
            history,
            instructions=instructions,
            stream=bool(self.stream),
            store=self.store is not False,
            compact=False,  # With no conversation to keep a summary in, it would be made anew on every turn.
            client_tools=[tool.function.model_dump(exclude_none=True) for tool in self.tools or ()],
            options={name: value for name, value in options.items() if value is not None},
        )
