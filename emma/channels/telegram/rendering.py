"""A reply as Telegram messages, and as a draft while it is being written."""

from typing import Any, NamedTuple

from emma.channels import markdown
from emma.channels.buttons import button_labels
from emma.channels.messages import Outgoing

MAX_TEXT_UNITS = 4096
MAX_ENTITIES = 100
FEWEST_CHARACTERS_A_MESSAGE = 400  # On average. Styles so dense that they need more messages are given up.


class TelegramPart(NamedTuple):
    text: str
    entities: list[dict[str, Any]]
    buttons: dict[str, Any] | None


def render(message: Outgoing) -> list[TelegramPart]:
    pieces = _fitted(*markdown.styled(message.text), MAX_TEXT_UNITS)
    if len(pieces) > 2 + len(message.text) // FEWEST_CHARACTERS_A_MESSAGE:
        pieces = markdown.split(message.text, [], MAX_TEXT_UNITS)
    parts = [TelegramPart(text, [entity.to_dict() for entity in entities], None) for text, entities in pieces]
    if parts and message.proposals:
        parts[-1] = parts[-1]._replace(buttons=_keyboard(message))
    return parts


def draft(so_far: str) -> str:
    """Returns the end of the text so far. A draft cannot turn previews off, so it carries no link."""
    end = so_far[-2 * MAX_TEXT_UNITS :]
    text = markdown.styled(end)[0] if markdown.is_light(end) else end
    return markdown.defanged(text[-2 * MAX_TEXT_UNITS :])[-MAX_TEXT_UNITS:].strip() or "…"


def _fitted(text: str, entities: list[Any], limit: int) -> list[markdown.Styled]:
    """Splits text until no piece has too many entities. Telegram drops those past its limit without a word."""
    pieces: list[markdown.Styled] = []
    for piece in markdown.split(text, entities, limit):
        pieces += _fitted(*piece, limit // 2) if len(piece[1]) > MAX_ENTITIES and limit > MAX_ENTITIES else [piece]
    return pieces


def _keyboard(message: Outgoing) -> dict[str, Any]:
    def row(proposal: str) -> list[dict[str, str]]:
        labels = button_labels(message, proposal).items()
        return [{"text": label, "callback_data": f"{command}:{proposal}"} for command, label in labels]

    return {"inline_keyboard": list(map(row, message.proposals))}
