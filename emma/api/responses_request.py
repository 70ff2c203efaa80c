"""The body of `POST /v1/responses`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from emma.api.content import (
    MAX_MESSAGES,
    Content,
    Function,
    LongText,
    Sampling,
    TokenLimit,
    message_of,
    require_content,
    split_messages,
)
from emma.api.keyed import MAX_NAME_LENGTH
from emma.base.errors import Invalid
from emma.features.conversations.threads import Place
from emma.features.turns import Turn
from emma.models.messages import Message, ToolCall

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class MessageItem(BaseModel):
    type: Literal["message"] = "message"
    role: Literal["system", "developer", "user", "assistant"]
    content: Content

    def message(self) -> Message:
        return message_of("system" if self.role == "developer" else self.role, self.content)


class FunctionCallItem(BaseModel):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str

    def message(self) -> Message:
        return Message("assistant", calls=(ToolCall(self.call_id, self.name, self.arguments),))


class FunctionOutputItem(BaseModel):
    type: Literal["function_call_output"]
    call_id: str
    output: Content

    def message(self) -> Message:
        return message_of("tool", self.output, call_id=self.call_id)


class ReasoningItem(BaseModel):
    """Another model's thoughts, which clients send back and which mean nothing here."""

    type: Literal["reasoning"]


def _item_type(item: Any) -> str:
    return str(item.get("type", "message")) if isinstance(item, dict) else "message"


Item = Annotated[
    Annotated[MessageItem, Tag("message")]
    | Annotated[FunctionCallItem, Tag("function_call")]
    | Annotated[FunctionOutputItem, Tag("function_call_output")]
    | Annotated[ReasoningItem, Tag("reasoning")],
    Discriminator(_item_type),
]
Items = Annotated[list[Item], Field(max_length=MAX_MESSAGES)]


class Conversation(BaseModel):
    id: Name


class TurnInput(BaseModel):
    """What a response and a run are both asked with."""

    input: Annotated[LongText | Items, Field(union_mode="left_to_right")]
    model: str | None = None
    instructions: LongText | None = None
    previous_response_id: str | None = None
    conversation_history: Items | None = None  # Stands in for the stored chain

    def turn_at(self, place: Place, **fields: Any) -> Turn:
        given = [Message("user", self.input)] if isinstance(self.input, str) else _messages(self.input)
        instructions, history, said = split_messages([*_messages(self.conversation_history or []), *given])
        require_content(said or history, "input")
        instructions = "\n\n".join(filter(None, (self.instructions, instructions)))
        if place.is_named and not self.conversation_history:
            return Turn([*history, *said], place=place, instructions=instructions, model=self.model, **fields)
        return Turn(said, history, place, instructions, model=self.model, **fields)


class FunctionTool(Function):
    type: Literal["function"]


class NamedChoice(BaseModel):
    type: Literal["function"]
    name: str


class TextFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str = "response"
    description: str | None = None
    json_schema: Annotated[dict[str, Any] | None, Field(alias="schema")] = None
    strict: bool | None = None


class TextOptions(BaseModel):
    format: TextFormat | None = None


class ResponseRequest(TurnInput, Sampling):
    conversation: Name | Conversation | None = None
    stream: bool | None = None
    store: bool | None = None
    background: Literal[False] | None = None
    truncation: Literal["auto", "disabled"] | None = None
    tools: Annotated[list[FunctionTool], Field(max_length=256)] | None = None
    tool_choice: Literal["auto", "none", "required"] | NamedChoice | None = None
    parallel_tool_calls: bool | None = None
    max_output_tokens: TokenLimit | None = None
    text: TextOptions | None = None
    metadata: Annotated[dict[str, Annotated[str, Field(max_length=512)]], Field(max_length=16)] | None = None

    @property
    def conversation_name(self) -> str | None:
        if self.conversation and self.previous_response_id:
            raise Invalid("Give conversation or previous_response_id, not both.", param="conversation")
        return self.conversation.id if isinstance(self.conversation, Conversation) else self.conversation

    @property
    def format(self) -> TextFormat:
        return self.text.format if self.text and self.text.format else PLAIN_TEXT

    def turn(self, place: Place) -> Turn:
        return self.turn_at(
            place,
            stream=bool(self.stream),
            store=self.store is not False,
            compact=self.truncation == "auto" if self.truncation else place.is_named,
            may_trim=self.truncation == "auto" if self.truncation else place.is_named,
            client_tools=[tool.model_dump(exclude_none=True, exclude={"type"}) for tool in self.tools or ()],
            options={name: value for name, value in self._options().items() if value is not None},
        )

    def _options(self) -> dict[str, Any]:
        """Returns the options as Chat Completions spells them, which is what the model server speaks."""
        options: dict[str, Any] = {name: getattr(self, name) for name in Sampling.model_fields}
        options["max_tokens"] = self.max_output_tokens
        if self.tools:
            choice = self.tool_choice
            named = isinstance(choice, NamedChoice) and {"type": "function", "function": {"name": choice.name}}
            options |= {"tool_choice": named or choice, "parallel_tool_calls": self.parallel_tool_calls}
        if self.format.type == "json_schema":
            schema = self.format.model_dump(by_alias=True, exclude_none=True, exclude={"type"})
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.format.type == "json_object":
            options["response_format"] = {"type": "json_object"}
        return options


PLAIN_TEXT = TextFormat()


def _messages(items: list[Item]) -> list[Message]:
    return [item.message() for item in items if not isinstance(item, ReasoningItem)]
