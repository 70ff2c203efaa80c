"""Tells which Telegram messages are pieces of one: an album's items, and a long text that the app has cut up."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from cachetools import TTLCache

from emma.channels.messages import Piece
from emma.channels.telegram.rendering import MAX_TEXT_UNITS
from emma.channels.telegram.updates import TelegramMessage

NEXT_ITEM_WITHIN, NEXT_TEXT_WITHIN = 1, 2  # An album is sent in one call, and a text in a call for each piece.
LARGEST_ALBUM = 10
# Apps cut at a break near the limit. The desktop app may go back as far as half of it, but so short a message is far
# more often whole: it is joined to what has come by the time of its turn, and waits for nothing.
SHORTEST_CUT, SHORTEST_AWAITED = MAX_TEXT_UNITS // 2, 3500
SECONDS_BETWEEN_CUTS = 5
REMEMBERED_FOR, MOST_REMEMBERED = 30, 10_000
BARE_COMMAND = re.compile(r"/\w+(@\w+)?(\s|$)")

Received = tuple[str, TelegramMessage]  # With its update's id


class LongText(NamedTuple):
    series: str
    message_id: int
    date: int
    units: int


class Series:
    """What it remembers is in memory alone, for half a minute."""

    def __init__(self) -> None:
        self._long_texts: TTLCache[Hashable, LongText] = TTLCache(MOST_REMEMBERED, REMEMBERED_FOR)
        self._unaddressed: TTLCache[Hashable, list[Received]] = TTLCache(MOST_REMEMBERED, REMEMBERED_FOR)
        self._addressed: TTLCache[Hashable, bool] = TTLCache(MOST_REMEMBERED, REMEMBERED_FOR)

    def meant_for_emma(self, update_id: str, message: TelegramMessage, is_addressed: bool) -> list[Received]:
        """Returns the messages to take now. In a group only one piece names Emma, and in an album it may be any."""
        if not message.media_group_id:
            return [(update_id, message)] if is_addressed or self._continued(message) else []
        album = (_writer(message), message.media_group_id)
        items = [*self._unaddressed.pop(album, ()), (update_id, message)]
        if is_addressed or album in self._addressed:
            self._addressed[album] = True
            return items
        self._unaddressed[album] = items
        return []

    def piece_of(self, message: TelegramMessage) -> Piece | None:
        if message.media_group_id:
            return Piece(message.media_group_id, message.message_id, NEXT_ITEM_WITHIN, LARGEST_ALBUM)
        before, units = self._continued(message), _units(message.text)
        self._long_texts.pop(_writer(message), None)
        series = before.series if before else f"text {message.message_id}"
        if units >= SHORTEST_CUT:
            self._long_texts[_writer(message)] = LongText(series, message.message_id, message.date, units)
        elif not before:
            return None
        is_cut_in_a_word = MAX_TEXT_UNITS in (units, len(message.text))  # Otherwise Telegram has trimmed the break.
        wait = NEXT_TEXT_WITHIN if units >= SHORTEST_AWAITED else 0
        return Piece(series, message.message_id, wait, gap="" if is_cut_in_a_word else "\n")

    def _continued(self, message: TelegramMessage) -> LongText | None:
        """Returns the text that this one goes on from. The two together cannot have fitted one message."""
        before = self._long_texts.get(_writer(message))
        if not before or not message.text or BARE_COMMAND.match(message.text):
            return None
        follows = message.message_id > before.message_id and message.date - before.date <= SECONDS_BETWEEN_CUTS
        return before if follows and before.units + _units(message.text) + len("\n\n") > MAX_TEXT_UNITS else None


def _writer(message: TelegramMessage) -> Hashable:
    """A forward is another's text, so it never continues the sender's own."""
    topic = message.is_topic_message and message.message_thread_id
    return message.chat.id, topic, message.sender and message.sender.id, message.is_anothers


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
