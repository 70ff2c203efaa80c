"""What each chat is in the middle of, so that "yes", "that one" and "number 2" mean something.

It is kept in memory. After a restart such words point at nothing, which is safe: they never point at something else.
"""

import re
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from cachetools import LRUCache, TTLCache

from emma.base.errors import Invalid, NotFound
from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.features.turns import Done, Turn
from emma.identity.authority import Caller
from emma.text.languages import plain

Kind = Literal["note", "reminder"]

LIFETIME = 24 * 3600
MOST_NUMBERED = 1000  # Few enough to leave short numbers free
CHATS_KEPT = 32  # For each person
LISTED_LINE = re.compile(r"^ {0,8}(?:[-*•] |・|\d{1,3}[.)] )", re.MULTILINE)
JOINING = "joining"  # Stands for whichever chat a newcomer speaks in next


@dataclass
class LastReply:
    """What one reply left open."""

    about: tuple[Kind, str] | None = None
    proposals: Sequence[str] = ()
    question: Any = None  # One that Emma's own code asked
    listed: set[Kind] = field(default_factory=set)
    rang: str | None = None  # A reminder that came with it
    wrote_a_list: bool = False  # The model did, so "the list" may be that one.
    began_at: float = 0
    at: float = 0
    text_hash: int = 0


@dataclass
class Topic:
    before: LastReply = field(default_factory=LastReply)  # The reply that the person is answering
    now: LastReply = field(default_factory=LastReply)  # The one that is being made
    lists: dict[Kind, list[str]] = field(default_factory=dict)  # The ids in the last list of each kind, newest last

    def is_about(self, kind: Kind, item_id: str) -> None:
        self.now.about = kind, item_id

    def that_one(self, kind: Kind) -> str | None:
        return self.before.about[1] if self.before.about and self.before.about[0] == kind else None

    def number(self, kind: Kind, item_id: str) -> int:
        """Adds something to the list that is being shown, and returns its number."""
        if kind not in self.now.listed:
            self.now.listed.add(kind)
            self.lists.pop(kind, None)
        self.lists.setdefault(kind, []).append(item_id)
        return len(self.lists[kind])

    @property
    def last_listed(self) -> Kind | None:
        return next(reversed(self.lists), None)

    def id_for(self, kind: Kind, word: str) -> str:
        """Returns the id that a number or `that` stands for. Any other word may be an id itself."""
        said = plain(word).strip("`#. ")
        if said in ("that", "that one"):
            if found := self.that_one(kind):
                return found
            raise NotFound(Phrase("I don't know which one you mean. Ask for the list, and give me its number."))
        if not (said.isascii() and said.isdigit() and len(said) <= 4 and kind in self.lists):
            return word.strip("`")
        if not 0 < int(said) <= len(self.lists[kind]):
            raise NotFound(Phrase("The last list here had no such number."))
        return self.lists[kind][int(said) - 1]


class Topics:
    def __init__(self) -> None:
        self._people = TTLCache[str, LRUCache[tuple[object, ...], Topic]](float("inf"), LIFETIME, time.time)

    def of(self, caller: Caller, turn: Turn) -> Topic:
        if turn.is_client_task or not caller.is_direct:
            return Topic()
        chats, key = self._chats(caller), _key(caller, turn.place.chat or turn.place.session_id)
        if (topic := chats.get(key)) is None:
            topic = chats[key] = chats.pop(_key(caller, JOINING), Topic())
        return topic

    def for_newcomer(self, caller: Caller) -> Topic:
        chats = self._chats(caller)
        for key in [key for key in chats if key[:-1] == _key(caller, "")[:-1]]:
            del chats[key]
        return chats.setdefault(_key(caller, JOINING), Topic())

    def begin(self, caller: Caller, turn: Turn) -> Topic:
        """Starts a turn. Whatever the last reply asked can be answered now, and never again."""
        topic = self.of(caller, turn)
        topic.before, topic.now = topic.now, LastReply(began_at=time.time())
        is_stale = topic.before.at < time.time() - LIFETIME
        if is_stale or not _follows(turn, topic.before):
            about = None if is_stale or turn.history else topic.before.about
            topic.before = replace(topic.before, about=about, proposals=(), question=None)
        return topic

    def end(self, caller: Caller, turn: Turn, topic: Topic, done: Done) -> None:
        topic.now.proposals = [proposed.id for proposed in done.proposals]
        topic.now.wrote_a_list = not done.is_receipt and LISTED_LINE.search(done.text) is not None
        topic.now.at, topic.now.text_hash = time.time(), hash(done.text.strip())
        if done.stored and caller.is_direct and not (turn.place.chat or turn.place.session_id):
            self._chats(caller)[_key(caller, done.stored.session_id)] = topic  # The client may go on in that session.

    def _chats(self, caller: Caller) -> LRUCache[tuple[object, ...], Topic]:
        chats = self._people.get(caller.principal_id)
        chats = self._people[caller.principal_id] = LRUCache(CHATS_KEPT) if chats is None else chats
        return chats


def short_number(item_id: str) -> str:
    """Returns four digits that stand for an id in any chat, and after a restart, as a place in a list cannot."""
    return str(1000 + zlib.crc32(item_id.encode()) % 9000)


def shares_number(item_id: str, ids: Iterable[str]) -> bool:
    number = short_number(item_id)
    return any(each != item_id and short_number(each) == number for each in ids)


def with_free_number(item_id: str, ids: Sequence[str]) -> str:
    """Returns the id, or one made from it, whose short number none of these has. Give at most `MOST_NUMBERED`."""
    while shares_number(item_id, ids):
        item_id = digest(item_id)[: len(item_id)]
    return item_id


def shortest_names(ids: Iterable[str]) -> dict[str, str]:
    """Returns each id's short number, or the id itself where another of these has the same."""
    numbers = {each: short_number(each) for each in ids}
    holders = Counter(numbers.values())
    return {each: number if holders[number] == 1 else each for each, number in numbers.items()}


def id_numbered(word: str, ids: Iterable[str], listing: str) -> str:
    """Returns the one id that a short number stands for, or else the word, which may be an id itself.

    `listing` is the command that shows these ids, for when several have that number.
    """
    said = plain(word)
    found = [each for each in ids if short_number(each) == said]
    if len(found) > 1:
        raise Invalid(Phrase("More than one has that number. Send {command} to tell them apart.", command=listing))
    return found[0] if found else said


def _key(caller: Caller, chat: str | None) -> tuple[object, ...]:
    return caller.claim, caller.clearance, chat or ""


def _follows(turn: Turn, reply: LastReply) -> bool:
    """Whether the turn comes right after that reply. A client that keeps the history may have edited it."""
    if turn.history is None:
        return True
    return bool(turn.history) and reply.text_hash in (0, hash(turn.history[-1].text.strip()))
