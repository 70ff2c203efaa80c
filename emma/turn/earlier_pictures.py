"""Keeps old pictures out of a prompt. Each costs as much as a page of text, on every turn that it is sent."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from emma.features.turns import Turn
from emma.models.messages import UNREAD_IMAGE, Message

RECENT_MESSAGES = 3  # Of the person's, before their last
MOST_RECENT_PICTURES = 4
NOT_SHOWN = "(A picture was sent here. It is no longer shown.)"


def turn_without_old_pictures(turn: Turn) -> Turn:
    """Drops them from a client's history before they cost the work of shrinking."""
    earlier = turn.history or ()
    if (kept := without_old_pictures(sent := [*earlier, *turn.said])) is sent:
        return turn
    return replace(turn, history=turn.history and kept[: len(earlier)], said=kept[len(earlier) :])


def without_old_pictures(messages: Sequence[Message], *, keep_recent: bool = True) -> Sequence[Message]:
    """Keeps those of the person's last message, and a few before it for a question that follows on."""
    if not any(message.images for message in messages):
        return messages
    kept, asked_since, room = [], 0, MOST_RECENT_PICTURES if keep_recent else 0
    for message in reversed(messages):
        if asked_since and message.images:
            readable = [url for url in message.images if url != UNREAD_IMAGE]
            images = tuple(readable[-room:]) if room and asked_since <= RECENT_MESSAGES else ()
            room -= len(images)
            if len(images) < len(message.images) and message.role == "user":
                message = msgspec.structs.replace(message, text=f"{message.text}\n{NOT_SHOWN}".lstrip())
            message = msgspec.structs.replace(message, images=images)
        kept.append(message)
        asked_since += message.role == "user"
    return kept[::-1]
