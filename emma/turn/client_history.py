"""Holds the history that a client sends to the clearance of the model that is to read it.

The home holds back only what comes out of it. A client that keeps the conversation itself would bring back what a
higher model said or was told.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cachetools import LRUCache

from emma.base.levels import Level
from emma.homes.client_copy import known_positions
from emma.homes.homes import Homes
from emma.homes.messages import WITHHELD
from emma.identity.authority import Caller
from emma.models.messages import Message, ToolCall, texts_of
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.scanner import labels_for

MOST_REMEMBERED = 2000  # Messages, for each person or group


class ClientHistories:
    def __init__(self, homes: Homes) -> None:
        self._homes = homes
        # Fingerprints of what a model has been told or has said, since a turn that stores nothing leaves no other trace
        self._met: dict[str, LRUCache[int, Level]] = defaultdict(lambda: LRUCache(MOST_REMEMBERED))

    def note(self, caller: Caller, clearance: Level, exchange: Iterable[Message]) -> None:
        """Records that a model with this clearance has had these messages."""
        met = self._met[_audience(caller)]
        for fingerprint in map(_fingerprint, exchange):
            met[fingerprint] = min(clearance, met.get(fingerprint, clearance))

    async def held_to(
        self, clearance: Level, caller: Caller, sent: Sequence[Message], jobs: TextJobs, *, has_higher: bool
    ) -> list[Message]:
        """Returns the history, with whatever is or may be above the clearance withheld.

        `has_higher` says that the caller can reach a higher model, which a reply of unknown origin may be from.
        """
        known, held = set[int](), list(sent)
        if caller.is_direct:
            store = self._homes.of(caller, for_model=clearance).state
            known, held = await store.read(lambda tx: known_positions(tx, sent))
        met, unknown = self._met[_audience(caller)], []
        for position, message in enumerate(sent):
            if position in known:
                continue
            if met.get(_fingerprint(message), Level.FORBIDDEN) <= clearance:
                held[position] = message
            elif has_higher and (message.role != "user" or (caller.is_direct and caller.default_label > clearance)):
                held[position] = _withheld(message)
            else:
                unknown.append(position)
        texts = texts_of(sent[position] for position in unknown)
        labels = await jobs.run(labels_for, jobs.scanner, texts, heavy=jobs.is_heavy(texts))
        above = {text for text, label in zip(texts, labels, strict=True) if label > clearance}
        for position in unknown:
            if above.intersection(sent[position].texts):
                held[position] = _withheld(sent[position])
        return held


def _audience(caller: Caller) -> str:
    return caller.principal_id if caller.is_direct else f"{caller.channel}/{caller.vouched_by}/{caller.claim.group}"


def _fingerprint(message: Message) -> int:
    return hash((message.role, *(text.strip() for text in message.texts), *message.images))


def _withheld(message: Message) -> Message:
    """Keeps a message's place, since a server refuses a tool call without its result."""
    calls = tuple(ToolCall(call.id, call.name, "{}") for call in message.calls)
    return Message(message.role, WITHHELD.text, calls=calls, call_id=message.call_id)
