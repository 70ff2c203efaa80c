"""A conversation from elsewhere, in the one form in which it is sent to the daemon and stored."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from msgspec import Struct

Moment = float | datetime | None

LATEST_SECONDS = 10_000_000_000  # A greater number counts milliseconds.


class ImportedMessage(Struct):
    id: str
    parent: str | None
    role: Literal["user", "assistant"]
    text: str
    at: float


class ImportedConversation(Struct):
    id: str
    title: str
    account: str | None  # Whose it is there, if the export says
    messages: list[ImportedMessage]  # Each after its parent. The last ends the branch that was on show.
    exposed: bool  # Its replies were written after reading a file, a page or a tool's answer
    left_out: int


class ExportNode(NamedTuple):
    """A message as an export has it. One with no text only holds the tree together."""

    parent: str | None
    role: str
    text: str
    at: Moment


def in_order(nodes: Mapping[str, ExportNode], current: str | None, started: Moment) -> list[ImportedMessage]:
    """Returns what the person and the model said, on every branch, with the branch that leads to `current` last."""
    on_show = set()
    while current and current in nodes and current not in on_show:
        on_show.add(current)
        current = nodes[current].parent
    children = defaultdict(list)
    for id in sorted(nodes, key=lambda id: (id in on_show, seconds(nodes[id].at))):
        children[nodes[id].parent if nodes[id].parent in nodes else None].append(id)
    waiting: list[tuple[str, str | None, float]] = [(id, None, seconds(started)) for id in reversed(children[None])]
    messages, reached = [], 0
    while waiting:
        id, parent, at = waiting.pop()
        node, reached = nodes[id], reached + 1
        at = seconds(node.at) or at
        if node.role in ("user", "assistant") and node.text.strip():
            role: Literal["user", "assistant"] = "user" if node.role == "user" else "assistant"
            messages.append(ImportedMessage(id, parent, role, storable(node.text), at))
            parent = id
        waiting += [(child, parent, at) for child in reversed(children[id])]
    if reached < len(nodes):
        raise ValueError("Its messages answer each other in a circle")
    return messages


def seconds(moment: Moment) -> float:
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if moment is not None and not 0 <= moment < 1000 * LATEST_SECONDS:
        raise ValueError(f"{moment} is not a time")
    return moment / 1000 if moment and moment > LATEST_SECONDS else moment or 0


def storable(text: str) -> str:
    """Replaces NUL and half an emoji, which JSON can hold and SQLite's text cannot."""
    return text.replace("\0", "\ufffd").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def mention(name: str | None) -> str:
    """Returns what stands in a message for a file, which is not brought along."""
    return f"({name or 'a file'})"
