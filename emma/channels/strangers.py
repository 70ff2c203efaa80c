"""What is said to someone who is refused: one short note, and not often."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping

from emma.base.errors import Refused
from emma.base.ids import new_id
from emma.channels.channel import AnyChannel
from emma.channels.messages import Chat, Outgoing

PAUSE_BETWEEN_NOTES = 3600
MAX_NOTES_A_MINUTE = 30


class Strangers:
    def __init__(self, channels: Mapping[str, AnyChannel]) -> None:
        self._channels = channels
        self._told: dict[tuple[str, str, str], float] = {}  # Oldest first
        self._recent: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_NOTES_A_MINUTE))

    def note(self, chat: Chat, refusal: Refused) -> Outgoing | None:
        channel, now = self._channels.get(chat.channel), time.time()
        if not channel or not channel.answers_strangers:
            return None
        while self._told and self._told[oldest := next(iter(self._told))] < now - PAUSE_BETWEEN_NOTES:
            del self._told[oldest]
        subject, recent = (chat.channel, chat.address, refusal.code), self._recent[chat.channel]
        if subject in self._told or (len(recent) == MAX_NOTES_A_MINUTE and recent[0] > now - 60):
            return None
        recent.append(now)
        # Someone who mistypes a code needs an answer each time, and the enrollment limits their guesses.
        if refusal.code != "invalid_code":
            self._told[subject] = now
        return Outgoing(new_id(32), chat, refusal.message, None)
