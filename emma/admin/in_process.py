"""Operations run by a command that holds the data folder's lock itself."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from emma.admin.dispatch import answer, recovered_services

T = TypeVar("T")


@contextmanager
def in_process(folder: Path) -> Iterator[Callable[[bytes], Iterator[bytes]]]:
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        services = runner.run(stack.enter_async_context(recovered_services(folder)))

        def exchange(request: bytes) -> Iterator[bytes]:
            lines = answer(services, request)
            stack.push_async_callback(lines.aclose)
            while line := runner.run(_awaited(anext(lines, None))):
                yield line

        try:
            yield exchange
        finally:
            runner.run(stack.aclose())


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable
