"""Operations run by a command that holds the data folder's lock itself."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial

from emma.app.operations import build_operations, recovered_services
from emma.base.interruption import interrupt_on, signals_deferred
from emma.base.ownership import FolderLock
from emma.identity.authority import Operator
from emma.operator.dispatch import answer


@contextmanager
def in_process(lock: FolderLock) -> Iterator[tuple[Callable[[bytes], Iterator[bytes]], Callable[[], object]]]:
    """Yields the function that answers a request, and the one that interrupts it."""
    stack, stop, operator = AsyncExitStack(), asyncio.Event(), Operator(lock)

    async def next_line(lines: AsyncIterator[bytes]) -> bytes | None:
        interrupt_on(stop)
        return await anext(lines, None)

    with asyncio.Runner() as runner:
        services = runner.run(stack.enter_async_context(recovered_services(lock.folder, operator)))
        operations = build_operations(services)

        def exchange(request: bytes) -> Iterator[bytes]:
            lines = answer(operations, operator, request)
            stack.push_async_callback(lines.aclose)
            while line := runner.run(next_line(lines)):
                yield line

        try:
            yield exchange, partial(runner.get_loop().call_soon_threadsafe, stop.set)
        finally:
            with signals_deferred():
                runner.run(stack.aclose())
