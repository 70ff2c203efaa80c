"""Heeds `/stop` as it arrives, since in its chat's queue it would wait for the very reply that it is to stop."""

from collections.abc import Iterable
from typing import Protocol

from emma.channels.messages import Incoming
from emma.turn.commands import Commands


class Queued(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def message(self) -> Incoming: ...
    @property
    def principal_id(self) -> str | None: ...


class Stops:
    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._heeded: set[str] = set()

    def heed(self, new: Queued, ahead: Iterable[Queued]) -> None:
        """If a message is `/stop`, stops its sender's turns ahead of it. Their commands are still run."""
        if new.principal_id is None or self._commands.name_in(new.message.text) != "stop":
            return
        for key, message in ((each.key, each.message) for each in ahead if each.principal_id == new.principal_id):
            if self._commands.name_in(message.text) in (None, "retry") and not (message.withdraws or message.answer):
                self._commands.brakes.pull(key)
                self._heeded.add(new.key)

    def was_heeded(self, key: str) -> bool:
        """Returns whether a message is a `/stop` that needs no answer, since the stopped reply says so."""
        return key in self._heeded

    def release(self, key: str) -> None:
        self._heeded.discard(key)
        self._commands.brakes.release(key)
