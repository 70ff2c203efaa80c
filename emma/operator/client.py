"""How a command asks for an operation: `admin.call(operations.people.add, names=["Mei"])`.

Mypy checks that against the operation itself. At run time it is only a name, so nothing of the server is imported.
"""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from emma.base.errors import EmmaError, Invalid, SetupError
from emma.base.interruption import Interrupted, signals_deferred

if TYPE_CHECKING:
    from emma.identity.authority import Operator
    from emma.operator.operations import Operations

P = ParamSpec("P")
T = TypeVar("T")

Operation = Callable[Concatenate["Operator", P], T]
Exchange = Callable[[bytes], Iterator[bytes]]


class _DottedName:
    """Spells out the attributes that were looked up on it."""

    def __init__(self, *parts: str) -> None:
        self._parts = parts

    def __getattr__(self, part: str) -> "_DottedName":
        return _DottedName(*self._parts, part)

    def __str__(self) -> str:
        return ".".join(self._parts)


operations = cast("Operations", _DottedName())


class Admin:
    """Sends requests for operations, and reads their answers."""

    def __init__(self, exchange: Exchange, interrupt: Callable[[], object], *, daemon_is_up: bool) -> None:
        self._exchange = exchange
        self._interrupt = interrupt
        self._was_interrupted = False
        self.daemon_is_up = daemon_is_up

    def call(self, operation: "Operation[P, Awaitable[T]]", /, *positional: P.args, **arguments: P.kwargs) -> T:
        """Runs an operation, and returns its result."""
        return cast(T, self.call_by_name(str(operation), *positional, **arguments))

    def call_by_name(self, name: str, /, *positional: Any, **arguments: Any) -> Any:
        """Runs an operation unchecked. On SIGTERM or Ctrl-C it is still finished or undone, and no other is begun."""
        if self._was_interrupted:
            raise Interrupted("Told to stop, so the rest was not done. Run it again.")
        with signals_deferred(self._on_signal):
            *_, last = self._answers(name, positional, arguments)
        return last["result"]

    def stream(
        self, operation: "Operation[P, AsyncIterator[T]]", /, *positional: P.args, **arguments: P.kwargs
    ) -> Iterator[T]:
        """Runs an operation that reports as it goes, and yields each report."""
        return (answer["item"] for answer in self._answers(str(operation), positional, arguments) if "item" in answer)

    def _on_signal(self) -> None:
        self._was_interrupted = True
        with suppress(OSError):
            self._interrupt()

    def _answers(self, name: str, positional: tuple[Any, ...], arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
        try:
            request = json.dumps([name, arguments, *positional], ensure_ascii=False).encode()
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
