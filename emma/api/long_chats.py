"""Spares a turn the reading of a chat that the client sends whole, but that is too long to be given to the model.

Such a turn goes on from Emma's own copy, which has a summary, so it needs only the end of the client's.
"""

from contextlib import aclosing, suppress
from itertools import takewhile

import msgspec
from cachetools import LRUCache

from emma.features.turns import Done, Turn, TurnEvents
from emma.identity.accounts import Account
from emma.text.search.terms import folded

KEPT = 7  # The new message, and three exchanges before it
MOST_CHATS = 10_000


class _SentMessage(msgspec.Struct):
    role: str
    content: object = None


# One level deep, so that a single pass over the body finds each message and reads none
_Field = list[msgspec.Raw] | dict[str, msgspec.Raw] | str | int | float | bool | None
_decode_fields = msgspec.json.Decoder(dict[str, _Field]).decode
_decode_message = msgspec.json.Decoder(_SentMessage).decode


class LongChats:
    """Knows each long chat's last reply, in memory only. A request that does not go on from one is read whole."""

    def __init__(self) -> None:
        self._last_replies: LRUCache[tuple[Account, str], int] = LRUCache(MOST_CHATS)

    def __contains__(self, chat: tuple[Account, str]) -> bool:
        return chat in self._last_replies

    async def noting(self, chat: tuple[Account, str], turn: Turn, events: TurnEvents) -> TurnEvents:
        """Passes a turn's events on, and remembers its reply if that was stored in a long chat."""
        self._last_replies.pop(chat, None)
        is_command = turn.words.lstrip().startswith(("/", "／"))  # Its answer is left out when it is sent back.
        async with aclosing(events):
            async for event in events:
                reply = event.text.strip() if type(event) is Done and event.stored and event.stored.is_long else ""
                if reply and not is_command:
                    self._last_replies[chat] = hash(reply)
                yield event

    def recent_part(self, chat: tuple[Account, str], body: bytes) -> bytes | None:
        """Returns a request's body without its older messages, which are checked to be JSON and no more."""
        with suppress(ValueError, KeyError, RecursionError, msgspec.DecodeError):  # The usual reading names the fault.
            fields = _decode_fields(body)
            if not isinstance(messages := fields.get("messages"), list):
                return None
            older, recent = messages[:-KEPT], messages[-KEPT:]
            if older and _goes_on_from(self._last_replies[chat], *map(_decode_message, recent[-2:])):
                instructions = takewhile(lambda raw: _decode_message(raw).role in ("system", "developer"), older)
                return msgspec.json.encode(fields | {"messages": [*instructions, *recent]})
        return None


def _goes_on_from(last_reply: int, reply: _SentMessage, said: _SentMessage) -> bool:
    is_exchange = (reply.role, said.role) == ("assistant", "user")
    # `/retry` goes back past any number of other commands, and may follow the text of files.
    is_retry = "retry" in folded(str(said.content))
    return is_exchange and not is_retry and isinstance(reply.content, str) and hash(reply.content.strip()) == last_reply
