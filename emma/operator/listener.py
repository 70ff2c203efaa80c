"""The Unix socket through which commands reach the daemon. Only the data folder's owner can open it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from emma.base.errors import SetupError
from emma.base.interruption import Interrupted, interrupt_on, unless_interrupted
from emma.base.ownership import socket_address
from emma.base.paths import ADMIN_SOCKET
from emma.identity.authority import Operator
from emma.operator.dispatch import answer, error_line, is_stream
from emma.operator.operations import Operations

MAX_REQUEST_BYTES = 256_000_000


class _AdminConnection:
    """Answers one command's requests. The command interrupts the one under way by closing its end."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.stop = asyncio.Event()
        # A turn can be, as when its caller hangs up, and so can the wait for a command to read its answer.
        self.can_be_cancelled = False
        self._reader = reader
        self._writer = writer
        writer.transport.set_write_buffer_limits(0)  # So that an answer has left before the daemon does

    async def serve(self, operations: Operations, operator: Operator) -> None:
        interrupt_on(self.stop)
        coming = asyncio.create_task(self._next_request())
        with closing(self._writer), suppress(ConnectionError):
            try:
                while request := await unless_interrupted(coming):
                    coming = asyncio.create_task(self._next_request())
                    await self._answer(operations, operator, request)
            except Interrupted as error:
                self._writer.write(error_line(error))  # It is read as the answer to whatever is asked next.
            finally:
                coming.cancel()

    async def _next_request(self) -> bytes:
        with suppress(ConnectionError):
            if (request := await self._reader.readline()).endswith(b"\n"):
                return request
        self.stop.set()
        return b""

    async def _answer(self, operations: Operations, operator: Operator, request: bytes) -> None:
        self.can_be_cancelled = is_stream(operations, request)
        async with aclosing(answer(operations, operator, request)) as lines:
            async for line in lines:
                self.can_be_cancelled = True
                self._writer.write(line)
                await self._writer.drain()


@asynccontextmanager
async def admin_socket(
    folder: Path, operations: Operations, operator: Operator, drain_seconds: float
) -> AsyncIterator[None]:
    """Serves the socket. On leaving, waits until each operation under way has been finished or undone, and answered."""
    connections: dict[Any, _AdminConnection] = {}
    is_closing = False

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if is_closing:
            writer.write(error_line(Interrupted()))
            writer.close()
            return
        connections[task := asyncio.current_task()] = connection = _AdminConnection(reader, writer)
        try:
            await connection.serve(operations, operator)
        finally:
            del connections[task]

    path = folder / ADMIN_SOCKET
    if path.is_socket():
        path.unlink()  # Left by a crash: this process holds the lock.
    elif path.exists():
        raise SetupError(f"{path} is in the way, and Emma did not make it. Move it elsewhere.")
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(folder) as address:
        listener.bind(address)
    path.chmod(0o600)
    server = await asyncio.start_unix_server(converse, sock=listener, limit=MAX_REQUEST_BYTES)
    try:
        yield
    finally:
        is_closing = True
        server.close()
        path.unlink(missing_ok=True)
        for connection in connections.values():
            connection.stop.set()
        if connections:
            await asyncio.wait(connections, timeout=drain_seconds)
        for task, connection in connections.items():
            if connection.can_be_cancelled:
                task.cancel()
        if connections:
            await asyncio.wait(connections)
