"""One chat of Open WebUI's export."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from emma.operator.archive.chats.conversation import (
    ExportNode,
    ImportedConversation,
    Moment,
    in_order,
    mention,
    storable,
)

# Earlier versions keep thinking and tool calls inside the reply's text. One that was cut off has no end.
WORKINGS = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)".*?(?:</details>\s*|\Z)', flags=re.DOTALL
)


class _WebUiPart(Struct):
    text: str | None = None


class _WebUiOutput(Struct):
    type: str = ""
    content: Any = None


class _WebUiFile(Struct):
    type: str | None = None
    name: str | None = None


class _WebUiMessage(Struct, rename={"parent": "parentId"}):
    role: str = ""  # A status that arrives for a deleted message is kept as one with no role.
    id: str | None = None
    parent: str | None = None
    content: str | list[_WebUiPart] | None = None
    output: list[_WebUiOutput] | None = None
    files: list[_WebUiFile] | None = None
    sources: Any = None
    timestamp: Moment = None


class _WebUiHistory(Struct, rename={"current": "currentId"}):
    messages: dict[str, _WebUiMessage] = {}
    current: str | None = None


class _WebUiChat(Struct):
    id: str | None = None
    title: str | None = None
    history: _WebUiHistory | None = None
    messages: list[_WebUiMessage] | None = None  # The branch on show, and all there is where `history` is missing
    timestamp: Moment = None


class _WebUiEntry(Struct):
    chat: _WebUiChat
    id: str | None = None
    user_id: str | None = None
    title: str | None = None
    created_at: Moment = None
    meta: dict[str, Any] | None = None


def read_openwebui(entry: dict[str, Any]) -> ImportedConversation:
    found = msgspec.convert(entry if "chat" in entry else {"chat": entry}, _WebUiEntry, strict=False)
    chat = found.chat
    if chat.history is None and chat.messages is None:
        raise ValueError("It has neither `history` nor `messages`")
    history = chat.history if chat.history and chat.history.messages else _as_history(chat.messages or [])
    nodes = {id: ExportNode(m.parent, m.role, _text(m), m.timestamp) for id, m in history.messages.items()}
    # A shared chat's snapshot, and the chats that Open WebUI holds with itself, are nobody's conversation.
    is_own = not (found.user_id or "").startswith("shared-") and not (found.meta or {}).get("internal")
    messages = in_order(nodes, history.current, found.created_at or chat.timestamp) if is_own else []
    return ImportedConversation(
        id=found.id or chat.id or (f"{messages[0].id} {messages[0].at} {messages[0].text}" if messages else ""),
        title=storable(found.title or chat.title or ""),
        account=found.user_id,
        messages=messages,
        exposed=any(map(_read_outside_text, history.messages.values())),
        left_out=len(nodes) - len(messages),
    )


def _as_history(messages: list[_WebUiMessage]) -> _WebUiHistory:
    history = _WebUiHistory()
    for number, message in enumerate(messages):
        message.parent, history.current = history.current, message.id or str(number)
        history.messages[history.current] = message
    return history


def _text(message: _WebUiMessage) -> str:
    replies = [item.content for item in message.output or () if item.type == "message"]
    text = "\n".join(map(_joined, [message.content] if message.content else replies))
    if message.role == "assistant":
        text = WORKINGS.sub("", text)
    files = [mention(file.name or ("an image" if file.type == "image" else None)) for file in message.files or ()]
    return "\n".join(filter(None, [*files, text]))


def _joined(content: object) -> str:
    if isinstance(content, str):
        return content
    return "".join(part.text or "" for part in msgspec.convert(content or [], list[_WebUiPart]))


def _read_outside_text(message: _WebUiMessage) -> bool:
    called = any(item.type not in ("message", "reasoning") for item in message.output or ())
    called |= any(found[1] != "reasoning" for found in WORKINGS.finditer(_joined(message.content)))
    return called or message.role == "tool" or bool(message.files or message.sources)
