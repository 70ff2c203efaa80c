"""A reply as LINE messages."""

from typing import Any

from emma.channels import markdown
from emma.channels.buttons import button_labels
from emma.channels.messages import Outgoing
from emma.features.topics import short_number

MAX_TEXT_UNITS = 5000
MAX_MESSAGES_A_CALL = 5
MAX_PROPOSALS_WITH_BUTTONS = 6

Part = list[dict[str, Any]]


def render(message: Outgoing, link_base: str) -> list[Part]:
    # LINE fetches every link for a preview, and has no switch to stop it.
    text = markdown.unfetched(message.text, link_base, message.intact_links)
    bubbles: Part = [{"type": "text", "text": piece} for piece, _ in markdown.split(text, [], MAX_TEXT_UNITS)]
    if bubbles and message.proposals:
        bubbles[-1]["quickReply"] = _quick_reply(message)
    return [bubbles[start : start + MAX_MESSAGES_A_CALL] for start in range(0, len(bubbles), MAX_MESSAGES_A_CALL)]


def _quick_reply(message: Outgoing) -> dict[str, Any]:
    """Returns the confirm and reject buttons. Each sends its command as the presser's own message."""
    actions = [
        {"type": "message", "label": label, "text": f"/{command} {short_number(proposal)}"}
        for proposal in message.proposals[:MAX_PROPOSALS_WITH_BUTTONS]
        for command, label in button_labels(message, proposal).items()
    ]
    return {"items": [{"type": "action", "action": action} for action in actions]}
