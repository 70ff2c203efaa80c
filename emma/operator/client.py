"""How a command runs an operation: in the daemon if one is up, or else in its own process.

The first case imports nothing of the server.
"""

import json
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from emma.base.errors import EmmaError, Invalid, SetupError
from emma.base.interruption import Interrupted, signals_deferred
from emma.base.ownership import reach

Exchange = Callable[[bytes], Iterator[bytes]]


class Admin:
    def __init__(self, exchange: Exchange, interrupt: Callable[[], object], *, daemon_is_up: bool) -> None:
        self._exchange = exchange
        self._interrupt = interrupt
        self._was_interrupted = False
        self.daemon_is_up = daemon_is_up

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """On SIGTERM or Ctrl-C, the operation is still finished or undone, and no further one is begun."""
        if self._was_interrupted:
            raise Interrupted("Told to stop, so the rest was not done. Run it again.")
        with signals_deferred(self._on_signal):
            *_, last = self._answers(operation, arguments)
        return last["result"]

    def stream(self, operation: str, /, **arguments: Any) -> Iterator[Any]:
        return (answer["item"] for answer in self._answers(operation, arguments) if "item" in answer)

    def _on_signal(self) -> None:
        self._was_interrupted = True
        with suppress(OSError):
            self._interrupt()

    def _answers(self, operation: str, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
        try:
            request = json.dumps([operation, arguments], ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise Invalid("An argument is not valid UTF-8.") from None
        with suppress(ConnectionError, json.JSONDecodeError):
            for line in self._exchange(request + b"\n"):
                answer = json.loads(line)
                if "error" in answer:
                    raise EmmaError(answer["error"], code=answer["code"])
                yield answer
                if "result" in answer:
                    return
        raise SetupError("Emma stopped before it answered. Check whether the change was made.")


@contextmanager
def open_admin(folder: Path) -> Iterator[Admin]:
    with reach(folder) as found:
        if isinstance(found, socket.socket):
            with found.makefile("rb") as answers:

                def exchange(request: bytes) -> Iterator[bytes]:
                    with suppress(ConnectionError):  # A daemon that has stopped has left word of it.
                        found.sendall(request)
                    return answers

                yield Admin(exchange, partial(found.shutdown, socket.SHUT_WR), daemon_is_up=True)
        else:
            from emma.operator.in_process import in_process

            with in_process(found) as local:
                yield Admin(*local, daemon_is_up=False)
