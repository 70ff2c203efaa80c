"""Running an operation from its request, the same way inside the daemon and inside a command."""

import inspect
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from emma.app.services import Services, open_services
from emma.base.errors import EmmaError, StorageError
from emma.base.responsiveness import staying_responsive
from emma.identity.authority import Operator
from emma.operator.archive import restore
from emma.operator.operations.backups import finish_restore
from emma.operator.operations.data import finish_erasures
from emma.operator.operations.people import clear_leftovers

log = logging.getLogger(__name__)


@asynccontextmanager
async def recovered_services(folder: Path, operator: Operator) -> AsyncIterator[Services]:
    """The services, once whatever a crash left half done has been finished."""
    restore.finish(folder)
    async with open_services(folder, operator) as services:
        try:
            await finish_restore(services, operator)
            await services.list_earlier_chats()
            await finish_erasures(services, operator)
            await clear_leftovers(services, operator)
        except (StorageError, OSError) as error:
            log.error("What a crash left is not all cleared up, and will be taken up at the next start: %s", error)
        yield services


async def answer(services: Services, operator: Operator, request: bytes) -> AsyncGenerator[bytes, None]:
    """Lines of JSON: any number with an `item`, then one with the `result` or the `error`."""
    name, arguments = msgspec.json.decode(request)
    try:
        running = _operation(name)(services, operator, **arguments)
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


def is_stream(request: bytes) -> bool:
    """Whether the operation reports as it goes."""
    name, _ = msgspec.json.decode(request, type=tuple[str, msgspec.Raw])
    with suppress(ImportError, AttributeError):
        return inspect.isasyncgenfunction(_operation(name))
    return False


def error_line(error: EmmaError) -> bytes:
    return _line(error=error.message, code=error.code)


def _operation(name: str) -> Any:
    topic, _, verb = name.partition(".")
    return getattr(import_module(f"emma.operator.operations.{topic}"), verb)


def _line(**fields: object) -> bytes:
    return msgspec.json.encode(fields) + b"\n"
