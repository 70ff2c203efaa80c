"""What is said to someone who is refused: one short note, and not often."""

from collections.abc import Mapping

from emma.base.errors import Refused
from emma.base.ids import new_id
from emma.base.rate_limit import RateLimit
from emma.channels.channel import AnyChannel
from emma.channels.messages import Chat, Outgoing

PAUSE_BETWEEN_NOTES = 3600
MAX_NOTES_A_MINUTE = 30


class Strangers:
    def __init__(self, channels: Mapping[str, AnyChannel]) -> None:
        self._channels = channels
        self._to_each = RateLimit(1, PAUSE_BETWEEN_NOTES)
        self._on_channel = RateLimit(MAX_NOTES_A_MINUTE, 60)

    def note(self, chat: Chat, refusal: Refused) -> Outgoing | None:
        """Returns what to tell a refused sender, or None if it is not the time to."""
        channel, subject = self._channels.get(chat.channel), (chat.channel, chat.address, refusal.code)
        if not channel or not channel.answers_strangers:
            return None
        if self._to_each.is_reached(subject) or not self._on_channel.take(chat.channel):
            return None
        # Someone who mistypes a code needs an answer each time, and the enrollment limits their guesses.
        if refusal.code != "invalid_code":
            self._to_each.take(subject)
        return Outgoing(new_id(32), chat, refusal.message, None)
