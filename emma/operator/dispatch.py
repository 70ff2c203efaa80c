"""Running an operation from its request, the same way inside the daemon and inside a command."""

import inspect
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

import msgspec

from emma.base.errors import EmmaError
from emma.base.responsiveness import staying_responsive
from emma.identity.authority import Operator
from emma.operator.operations import Operations

log = logging.getLogger(__name__)


async def answer(operations: Operations, operator: Operator, request: bytes) -> AsyncGenerator[bytes, None]:
    """Runs an operation, and yields lines of JSON: any number of `item`, then the `result` or the `error`."""
    name, arguments, *positional = msgspec.json.decode(request)
    try:
        running = _find(operations, name)(operator, *positional, **arguments)
        with staying_responsive():
            if inspect.isasyncgen(running):
                async with aclosing(running):
                    async for item in running:
                        yield _line(item=item)
            result = await running if inspect.isawaitable(running) else None
        yield _line(result=result)
    except EmmaError as error:
        yield error_line(error)
    except OSError as error:
        yield _line(error=f"{error.strerror}: {error.filename}" if error.filename else str(error), code="os_error")
    except Exception as error:
        log.exception("%s failed", name)
        yield _line(error=f"{name} failed with {type(error).__name__}. The log has the details.", code="fault")


def is_stream(operations: Operations, request: bytes) -> bool:
    """Returns whether the operation reports as it goes."""
    name, *_ = msgspec.json.decode(request, type=list[msgspec.Raw])
    with suppress(AttributeError):
        return inspect.isasyncgenfunction(_find(operations, msgspec.json.decode(name)))
    return False


def error_line(error: EmmaError) -> bytes:
    return _line(error=error.message, code=error.code)


def _find(operations: Operations, name: str) -> Any:
    group, _, verb = name.partition(".")
    return getattr(getattr(operations, group), verb)


def _line(**fields: object) -> bytes:
    return msgspec.json.encode(fields) + b"\n"
