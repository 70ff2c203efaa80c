"""Finds the session that a turn continues.

Every name here is the caller's own string, and is looked up only inside the store that they were given.
"""

import time
from dataclasses import dataclass

from emma.base.ids import new_id
from emma.homes.tables.conversations import CurrentSession
from emma.homes.transaction import HomeTransaction


@dataclass(frozen=True, slots=True)
class Place:
    """Where a turn belongs. With neither a session nor a chat, it starts a session of its own."""

    session_id: str | None = None  # An unknown one starts a session under that id
    chat: str | None = None  # A channel's name for a chat, which stays in one session until `/new`
    after: int | None = None  # Branch from this message, rather than follow the newest

    @property
    def is_named(self) -> bool:
        return bool(self.session_id or self.chat)


@dataclass(frozen=True, slots=True)
class Stored:
    """Where a turn's messages went."""

    session_id: str
    first_seq: int
    seq: int
    is_long: bool = False  # The client's own copy was too long for the model.


def session_at(tx: HomeTransaction, place: Place) -> str | None:
    chat = tx.get(CurrentSession, name=place.chat) if place.chat and not place.session_id else None
    return chat.session_id if chat else place.session_id


def new_session_id() -> str:
    # The time comes first so that new sessions land together at the end of the index.
    return f"s_{int(time.time())}_{new_id(12)}"
