"""A chat's latest messages. LINE names a quoted message by its id alone, and never hands a text over again."""

from cachetools import FIFOCache, TTLCache
from msgspec import Struct

from emma.channels.messages import RemoteFile
from emma.models.messages import Attachment

CHARACTERS_A_CHAT, LEAST_CHARACTERS = 50_000, 250  # So at most 200 messages
MOST_CHATS = 2000
QUIET_FOR = 24 * 3600
UNKNOWN = "(An older message, which LINE does not let you read. Ask for it to be sent again if you need it.)"


class Quotable(Struct, frozen=True):
    attachments: tuple[Attachment, ...] = ()
    files: tuple[RemoteFile, ...] = ()


def _size(message: Quotable) -> int:
    characters = sum(len(attachment.text) for attachment in message.attachments)
    return min(max(characters, LEAST_CHARACTERS), CHARACTERS_A_CHAT)


def quotable_text(text: str) -> Quotable:
    return Quotable((Attachment("quoted message", text),))


class RecentMessages:
    """They are in memory alone, and a quote finds only those of its own chat, where its sender can read them too."""

    def __init__(self) -> None:
        self._chats: TTLCache[str, FIFOCache[str, Quotable]] = TTLCache(MOST_CHATS, QUIET_FOR)

    def add(self, chat: str, message_id: str, message: Quotable) -> None:
        self._chats[chat] = messages = self._chats.get(chat) or FIFOCache(CHARACTERS_A_CHAT, _size)
        messages[message_id] = message

    def forget(self, chat: str, message_id: str) -> None:
        if messages := self._chats.get(chat):
            messages.pop(message_id, None)

    def quoted(self, chat: str, message_id: str | None) -> Quotable:
        if not message_id:
            return Quotable()
        messages = self._chats.get(chat)
        return messages[message_id] if messages and message_id in messages else quotable_text(UNKNOWN)
