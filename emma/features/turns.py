"""What goes into a turn and what comes out of it: plain values, the same for every surface."""

import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from emma.base.levels import Level
from emma.features.conversations.threads import Place, Stored
from emma.features.tools.values import ApprovedCall
from emma.homes.sources import Sources
from emma.models.messages import Message, ToolCall, ToolUse, Usage

LONGEST_SHOWN_NAME = 40


@dataclass(frozen=True, slots=True)
class Turn:
    said: Sequence[Message]  # What is new: the person's message, or a client's tool results
    history: Sequence[Message] | None = None  # The client's own copy of what came before; None reads the stored one
    place: Place = field(default_factory=Place)
    instructions: str = ""  # From the client, with only the user's authority
    stream: bool = False
    store: bool = True
    compact: bool = True  # Whether a long history is summarised once it has been stored
    may_trim: bool = True  # Whether a history that does not fit loses its start, rather than being refused
    is_client_task: bool = False  # A client's housekeeping, such as naming a chat: nothing is recalled, run or stored
    client_tools: Sequence[Mapping[str, Any]] = ()  # Function definitions; the client runs these itself
    options: Mapping[str, Any] = field(default_factory=dict)  # Sampling fields for the model server
    model: str | None = None  # The one that the client named, rather than the person's own choice
    label: Level = Level.OPEN  # Of `said`, if that was stored earlier. It goes to a model that is cleared for it.
    is_exposed: bool = False  # Its words were written by a model that had read somebody else's text
    language_hint: str = ""  # From the channel or the browser
    speaker: str = ""  # The name that the person shows in a group chat. It identifies nobody.
    is_automatic: bool = False  # The person's app sent it by itself, so it asks for nothing and approves nothing.
    approved: ApprovedCall | None = None  # The call that `said` has approved, for the model to go on from
    key: str | None = None  # Names a delivery, so that redoing it after a crash repeats no effect
    is_history_cut: bool = False  # `history` is only the end of a copy that is too long for the model.

    @property
    def words(self) -> str:
        """What the person last said in their own words."""
        for messages in (self.said, self.history or ()):
            for message in reversed(messages):
                if message.role == "user":
                    return message.text
        return ""

    @property
    def is_read_by_a_person(self) -> bool:
        """False when a program reads the reply, or nobody does."""
        return (
            self.store
            and not self.is_client_task
            and self.options.get("response_format", {}).get("type", "text") == "text"
        )


@dataclass(frozen=True, slots=True)
class Started:
    """Comes before the model is called. A turn that stores nothing has no session."""

    session_id: str | None


@dataclass(frozen=True, slots=True)
class Text:
    delta: str


@dataclass(frozen=True, slots=True)
class Thinking:
    """For a surface that can show it apart. It is no part of the reply, and is never stored."""

    delta: str


@dataclass(frozen=True, slots=True)
class ToolStarted:
    call_id: str
    name: str
    language: str = "en"  # The reader's


@dataclass(frozen=True, slots=True)
class ToolFinished:
    call_id: str
    name: str
    failed: bool
    language: str = "en"


@dataclass(frozen=True, slots=True)
class Proposed:
    """Waits for the person's own `/confirm` or `/reject`. The reply's text says so too."""

    id: str
    summary: str
    is_aside: bool = False  # Emma's own offer, which nothing waits for


@dataclass(frozen=True, slots=True)
class Done:
    """Always the last event. Whatever the turn stores is on disk by now."""

    text: str  # Every delta, joined
    sources: Sources = field(default_factory=Sources)  # What it was made from
    usage: Usage = field(default_factory=Usage)
    cut_short: bool = False
    calls: Sequence[ToolCall] = ()  # For the client to run
    proposals: Sequence[Proposed] = ()
    stored: Stored | None = None  # A command and its reply never are
    is_receipt: bool = False  # Emma's own code answered, and may have deleted something.
    blocked: bool = False  # The safety filter put its message in the reply's place
    uses: tuple[ToolUse, ...] = ()  # Emma's own calls, which the conversation keeps for the model


TurnEvent = Started | Text | Thinking | ToolStarted | ToolFinished | Proposed | Done
TurnEvents = AsyncGenerator[TurnEvent, None]


def shown_name(name: str) -> str:
    """Returns a name that someone chose for themself, in a form that cannot pass for more than a name."""
    return " ".join(re.sub(r"[\[\]<>`*_/:#]", " ", "".join(filter(str.isprintable, name))).split())[:LONGEST_SHOWN_NAME]


async def whole(events: TurnEvents) -> Done:
    """Runs a turn to its end, and returns the whole reply."""
    async with aclosing(events):
        *_, last = [event async for event in events]
    assert isinstance(last, Done)
    return last
