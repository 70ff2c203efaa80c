"""The Unix socket through which commands reach the daemon. Only the data folder's owner can open it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing, suppress

from emma.admin.dispatch import answer
from emma.ownership import socket_address
from emma.paths import ADMIN_SOCKET
from emma.services import Services

MAX_REQUEST_BYTES = 256_000_000


@asynccontextmanager
async def admin_socket(services: Services) -> AsyncIterator[None]:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):
            while request := await reader.readline():
                async with aclosing(answer(services, request)) as lines:
                    async for line in lines:
                        writer.write(line)
                        await writer.drain()

    path, listener = services.folder / ADMIN_SOCKET, socket.socket(socket.AF_UNIX)
    path.unlink(missing_ok=True)  # Left by a crash: this process holds the lock.
    with socket_address(services.folder) as address:
        listener.bind(address)
    path.chmod(0o600)
    server = await asyncio.start_unix_server(converse, sock=listener, limit=MAX_REQUEST_BYTES)
    try:
        yield
    finally:
        server.close()
        path.unlink(missing_ok=True)
