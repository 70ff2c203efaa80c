"""What the intake and the outbox need of a channel."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from emma.base.background import until_set
from emma.base.errors import NotFound, Refused
from emma.base.settings import Settings
from emma.base.worker import Worker
from emma.channels.messages import Chat, Incoming, Outgoing, OutgoingFile, RemoteFile
from emma.features.ability import Ability, Command
from emma.identity.directory import Directory
from emma.identity.resolver import Resolver
from emma.text.scanner import Scanner

log = logging.getLogger(__name__)

Part = TypeVar("Part")
Enqueue = Callable[[Outgoing], Awaitable[None]]  # The outbox's `send`


@dataclass(frozen=True)
class ChannelContext:
    """What a channel is made with, after its own settings."""

    folder: Path
    settings: Settings
    worker: Worker
    scanner: Scanner
    directory: Directory
    resolver: Resolver


class ChannelError(Exception):
    """A channel's failure. Its message is logged and shown to the operator, so it holds no content or secret."""


class Rejected(ChannelError):
    """The service said no, and would again."""


class TryAgain(ChannelError):
    """The call failed, and may work later."""

    def __init__(self, reason: str, *, after: float | None = None, unsure: bool = False, route: str | None = None):
        super().__init__(reason)
        self.after = after  # Seconds, where the service named them
        self.unsure = unsure  # No answer came, so the service may have acted
        self.route = route  # Stored in place of the chat's route before the next attempt


@dataclass(frozen=True, slots=True)
class Attempt(Generic[Part]):
    """One try at sending one part of a message."""

    message: Outgoing
    part: Part
    number: int  # Of the part, from 0
    unsure: bool  # The last attempt at this part may have arrived: it got no answer, or Emma was killed


class Inbox(Protocol):
    """The intake, as a channel sees it."""

    commands: Sequence[Command]  # For a service that shows a menu

    async def accept(self, messages: Sequence[Incoming], cursor: tuple[str, str] | None = None) -> None:
        """Stores messages, with a cursor's name and value in the same commit. Acknowledge only once this returns."""

    async def cursor(self, name: str) -> str | None: ...

    async def turn_away(self, channel: str, refusal: Refused, chat: Chat | None = None) -> None:
        """Audit a sender whose proof is missing or in doubt. With a chat, also tell them, now and then."""


class Progress:
    """A reply in the making."""

    def __init__(self, confirm: Callable[[], Awaitable[None]]) -> None:
        self.pieces: list[str] = []
        self.finished = asyncio.Event()
        self._confirm = confirm

    async def continues(self, after: float) -> bool:
        """Waits, and says whether there is still something to show. Raises `Refused` if the binding has changed."""
        await until_set(self.finished, after)
        await self._confirm()
        return not self.finished.is_set()


class Channel(ABC, Generic[Part]):
    name: str
    # What to send, one call each. The same message always gives the same parts: a restart resumes among them.
    # It is no method, because for a heavy message it is sent to the worker.
    render: Callable[[Outgoing], Sequence[Part]]
    answers_strangers = True
    receiving_problem: str | None = None

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Bring messages to the inbox until cancelled, or return if they come by webhook. If it raises, it is rerun."""

    @abstractmethod
    async def send(self, attempt: Attempt[Part]) -> None:
        """Sends one part, and returns once the service has accepted it. Raises `TryAgain` or `Rejected`."""

    async def receive(self, inbox: Inbox, proof: str, body: bytes, /) -> None:
        """Take a webhook's request. Raises `Refused` unless the proof holds."""
        raise NotFound("This channel takes no webhook.")

    async def fetch(self, file: RemoteFile, limit: int) -> bytes:
        """Downloads a file of at most `limit` bytes. Raises `TooLarge`, `TryAgain` or `Rejected`."""
        raise Rejected("This channel holds no files")

    def with_files(self, message: Outgoing, parts: Sequence[Part], files: Sequence[OutgoingFile]) -> Sequence[Part]:
        """Returns a message's parts with its files attached. Where a service takes none, the reply's links serve."""
        return parts

    def streams(self, chat: Chat) -> bool:
        """Whether `show_progress` shows the text so far."""
        return False

    async def speaker_of(self, message: Incoming) -> str:
        """Returns the name that a known sender shows in a group, or nothing."""
        return message.speaker

    async def show_progress(self, chat: Chat, progress: Progress) -> None:
        """Shows that a reply is under way, beside a turn that is not done at once. A failure here is harmless."""

    def abilities(self, enqueue: Enqueue) -> list[Ability]:
        """Returns the commands and tools that the channel adds to the assistant."""
        return []

    async def close(self) -> None:
        """Let go of connections."""

    def report(self, problem: str | None) -> None:
        """Say what stops messages from arriving, or with None that nothing does."""
        if problem != self.receiving_problem:
            log.log(logging.WARNING if problem else logging.INFO, "%s: %s", self.name, problem or "receiving again")
        self.receiving_problem = problem


AnyChannel = Channel[Any]
