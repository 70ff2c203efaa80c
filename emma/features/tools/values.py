"""Calls that leave Emma and their answers, as plain values."""

from typing import Any, NamedTuple

from msgspec import Struct

from emma.base.errors import EmmaError
from emma.base.levels import Level
from emma.homes.sources import Sources
from emma.models.messages import ToolUse

MAX_TOOLS = 100  # Of one server
WAITING = "Not run yet: the user is being asked to approve it. Do not call it again in this reply."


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


class OutsideCall(Struct, frozen=True):
    """A call that is ready to be made. A proposal stores it."""

    tool: str  # As the model knows it
    arguments: dict[str, Any]
    details: dict[str, Any] = {}  # What Emma's code worked out from them, and showed the person


class OutsideAnswer(NamedTuple):
    text: str  # For the model
    receipt: str = ""  # For the person
    label: Level | None = None  # The least label of the text, or None if it is public
    exposes: bool = True  # Whether somebody else wrote some of the text
    failed: bool = False
    needs_telling: bool = True  # Whether the receipt alone would leave the person without their answer


class ApprovedCall(NamedTuple):
    """A call that the person has just approved, made and answered. The model goes on from it."""

    call: OutsideCall
    answer: OutsideAnswer
    use: ToolUse
    sources: Sources  # Those of the proposal
    proposal_id: str = ""
