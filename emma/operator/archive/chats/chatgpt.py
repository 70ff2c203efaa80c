"""One conversation of ChatGPT's export. OpenAI publishes no schema, so every field that can be absent may be."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct, field

from emma.operator.archive.chats.conversation import (
    ExportNode,
    ImportedConversation,
    Moment,
    in_order,
    mention,
    storable,
)

SPOKEN = ("text", "multimodal_text")  # The other kinds are thinking, code for a tool, pages and standing instructions.
# Marks in a private Unicode range, or in older replies between lenticular brackets, stand for citations and widgets.
MARK = re.compile("\ue200([^\ue200\ue201]*)\ue201|【[\\d:]+†[^【】]*】|[\ue203\ue204]")
ENTITY_NAME = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')
# A draft, such as an email, that ChatGPT shows in a box
DRAFT = re.compile(r"^:::writing\{([^\n]*)\n(.*?)(?:\n:::[ \t]*$|\Z)", flags=re.DOTALL | re.MULTILINE)
DRAFT_TITLE = re.compile(r'\b(?:title|subject)="([^"]*)"')
CANVAS = ("canmore.create_textdoc", "canmore.update_textdoc")


class _Author(Struct):
    role: str


class _Content(Struct):
    content_type: str = "text"
    parts: list[str | dict[str, Any] | None] | None = None
    text: Any = None  # Of code


class _CanvasEdit(Struct):
    replacement: str = ""


class _Canvas(Struct):
    name: str = ""
    content: str = ""
    updates: list[_CanvasEdit] = []


class _Upload(Struct):
    name: str | None = None


class _Reference(Struct):
    matched_text: str | None = None
    alt: str | None = None  # The same in Markdown


class _Metadata(Struct):
    is_visually_hidden_from_conversation: bool | None = None
    is_thinking_preamble_message: bool | None = None
    attachments: list[_Upload] | None = None
    content_references: list[_Reference] | None = None


class _ChatGptMessage(Struct):
    author: _Author
    content: _Content = field(default_factory=_Content)
    create_time: Moment = None
    recipient: str | None = None
    metadata: _Metadata | None = None


class _ChatGptNode(Struct):
    parent: str | None = None
    message: _ChatGptMessage | None = None


class _ChatGptConversation(Struct):
    mapping: dict[str, _ChatGptNode]
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: Moment = None
    current_node: str | None = None


def read_chatgpt(entry: dict[str, Any]) -> ImportedConversation:
    found = msgspec.convert(entry, _ChatGptConversation, strict=False)
    nodes, left_out, exposed = {}, 0, False
    for id, node in found.mapping.items():
        if (message := node.message) is None:
            nodes[id] = ExportNode(node.parent, "", "", None)
            continue
        metadata, role = message.metadata or _Metadata(), message.author.role
        is_spoken = message.content.content_type in SPOKEN and message.recipient in (None, "all")
        is_hidden = metadata.is_visually_hidden_from_conversation or metadata.is_thinking_preamble_message
        is_shown = is_spoken and role in ("user", "assistant") and not is_hidden
        text = _text(message, metadata) if is_shown else _canvas(message.content) if message.recipient in CANVAS else ""
        nodes[id] = ExportNode(node.parent, role, text, message.create_time)
        left_out += not (is_shown or text) and role != "system"
        exposed |= role == "tool" or bool(metadata.attachments or metadata.content_references)
    messages = in_order(nodes, found.current_node, found.create_time)
    # The earliest exports have no id but their messages'.
    id = found.conversation_id or found.id or (messages[0].id if messages else "")
    return ImportedConversation(id, storable(found.title or ""), None, messages, exposed, left_out)


def _text(message: _ChatGptMessage, metadata: _Metadata) -> str:
    pieces = [mention(upload.name) for upload in metadata.attachments or ()]
    for part in message.content.parts or ():
        if isinstance(part, str):
            pieces.append(part)
        elif part and isinstance(part.get("text"), str):  # Such as what was said aloud
            pieces.append(part["text"])
        elif part and part.get("content_type") == "image_asset_pointer" and not metadata.attachments:
            pieces.append(mention("an image"))
    text = "\n".join(filter(None, pieces))
    if message.author.role == "user":
        return text
    written_out = {reference.matched_text: reference.alt for reference in metadata.content_references or ()}

    def plain(mark: re.Match[str]) -> str:
        entity = ENTITY_NAME.match(mark[1] or "")
        return written_out.get(mark[0]) or (entity[1] if entity else "")

    return DRAFT.sub(lambda draft: "\n\n".join([*DRAFT_TITLE.findall(draft[1]), draft[2]]), MARK.sub(plain, text))


def _canvas(content: _Content) -> str:
    """Returns a canvas's document, or the new text of its edits. The replies around it only say that it is there."""
    written = content.text or "".join(part for part in content.parts or () if isinstance(part, str))
    try:
        canvas = msgspec.convert(json.loads(written), _Canvas)
    except (ValueError, TypeError, RecursionError):  # The model wrote it, and may have been stopped.
        return ""
    return "\n\n".join(filter(None, [canvas.name, canvas.content, *(edit.replacement for edit in canvas.updates)]))
