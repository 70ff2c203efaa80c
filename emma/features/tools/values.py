"""What a tool server offers and answers, as plain values."""

from typing import Any, NamedTuple

from emma.base.errors import EmmaError

MAX_TOOLS = 100  # Of one server


class ToolFailed(EmmaError):
    status = 424
    code = "tool_server_failed"


class RemoteTool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    read_only: bool


class ToolResult(NamedTuple):
    text: str
    failed: bool
