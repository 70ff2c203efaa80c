"""Each person's access to the tool servers. Whatever is remembered here is keyed by person and server."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self, TypeVar

from cachetools import LRUCache

from emma.base.background import Tasks
from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.errors import EmmaError, Invalid, NotFound
from emma.features.tools.servers import Server, read_servers
from emma.features.tools.values import RemoteTool, ToolFailed, ToolResult
from emma.homes.homes import Homes
from emma.homes.tables.tools import ToolCredential
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

log = logging.getLogger(__name__)

T = TypeVar("T")

LISTING_LASTS = 600
FIRST_LISTING_WAIT = 3  # A turn waits for a listing only if there has never been one.
REST = 30  # After a failure. A model would otherwise wait out a hung server again in every round.
MAX_REMEMBERED = 1000
MAX_SECRET_LENGTH = 8192


@dataclass(slots=True)
class Access:
    """What one person has of one server."""

    server: Server
    secret: str | None
    tools: Sequence[RemoteTool] = ()
    problem: str | None = None  # Why the last listing failed
    list_again_at: float = 0
    first_listing: asyncio.Task[None] | None = None
    wait_until: float = 0
    resting_until: float = 0

    @property
    def is_connected(self) -> bool:
        return not self.server.credential or self.secret is not None


class Toolbox:
    def __init__(self, system: Database, homes: Homes, servers: Sequence[Server]) -> None:
        self.servers = servers
        self._system = system
        self._homes = homes
        self._accesses: LRUCache[tuple[str, str], Access] = LRUCache(MAX_REMEMBERED)
        self._credential_changes = 0
        self._tasks = Tasks()
        self._sdk: asyncio.Task[Any] | None = None

    @classmethod
    async def load(cls, system: Database, homes: Homes) -> Self:
        return cls(system, homes, await system.read(read_servers))

    async def change_servers(self, change: Work[None]) -> None:
        def change_and_read(tx: Transaction) -> list[Server]:
            change(tx)
            return read_servers(tx)

        self.servers = await self._system.write(change_and_read, scrub=True)

    async def accesses(self, caller: Caller) -> list[Access]:
        """Returns the servers that this caller may use here and now, with their tools as last listed."""
        accesses = [await self._access(caller, server) for server in self.servers if server.admits(caller)]
        for access in accesses:
            if access.is_connected and time.monotonic() >= access.list_again_at:
                await self._mcp_module()
                self._start_listing(access)
        for access in accesses:
            if access.first_listing and not access.first_listing.done():
                await asyncio.wait([access.first_listing], timeout=max(0, access.wait_until - time.monotonic()))
        return accesses

    async def status(self, caller: Caller) -> list[dict[str, Any]]:
        """Describes the caller's servers for their own eyes, with no secret in it."""
        return [
            {
                "name": access.server.name,
                "needs_credential": bool(access.server.credential),
                "connected": access.is_connected,
                "problem": access.problem,
                "tools": [{"name": tool.name, "read_only": tool.read_only} for tool in access.tools],
            }
            for access in await self.accesses(caller)
        ]

    async def connect(self, caller: Caller, name: str, secret: str) -> None:
        """Tries a person's credential on a server, and keeps it only if the server takes it."""
        server, secret = self._server(caller, name), secret.strip()
        if not server.credential:
            raise Invalid(f"{server.name} needs no credential.")
        if not re.fullmatch(rf"[ -~]{{1,{MAX_SECRET_LENGTH}}}", secret):
            raise Invalid(f"A credential is one line of 1 to {MAX_SECRET_LENGTH:,} ASCII characters.", param="secret")
        tools = await self._within_time(server, lambda mcp: mcp.list_tools(server, secret))
        await self._change_credential(
            caller, server, lambda tx: tx.put(ToolCredential, server_id=server.id, secret=secret)
        )
        access = await self._access(caller, server)
        if access.secret == secret:
            access.tools, access.list_again_at = tools, time.monotonic() + LISTING_LASTS

    async def disconnect(self, caller: Caller, name: str) -> None:
        server = self._server(caller, name)
        await self._change_credential(caller, server, lambda tx: tx.delete(ToolCredential, server_id=server.id))

    async def ready(self, caller: Caller, server_id: str) -> Access:
        """Returns the access for one call. It is checked anew, so a withdrawn grant or credential holds at once."""
        access = await self._access(caller, self._server(caller, server_id))
        if not access.is_connected:
            raise ToolFailed(f"You have not connected your own {access.server.name} account.", code="tool_credential")
        if time.monotonic() < access.resting_until:
            raise ToolFailed(f"{access.server.name} has just failed to answer. Try again in half a minute.")
        return access

    async def call(self, access: Access, tool: str, arguments: dict[str, Any]) -> ToolResult:
        server, secret = access.server, access.secret
        try:
            outcome: ToolResult = await self._within_time(
                server, lambda mcp: mcp.call_tool(server, secret, tool, arguments)
            )
        except ToolFailed as error:
            log.warning("Tool server %s: %s", server.name, error.code)
            if error.code == "tool_timeout":
                access.resting_until = time.monotonic() + REST
            raise
        return outcome

    async def close(self) -> None:
        await self._tasks.close()

    def _server(self, caller: Caller, name_or_id: str) -> Server:
        for server in self.servers:
            if name_or_id in (server.name, server.id) and server.admits(caller):
                return server
        raise NotFound("You have no such tool server here.")

    async def _access(self, caller: Caller, server: Server) -> Access:
        key = caller.principal_id, server.id
        while key not in self._accesses:
            changes, store = self._credential_changes, self._homes.of(caller).state
            row = (
                await store.read(lambda tx: tx.get(ToolCredential, server_id=server.id)) if server.credential else None
            )
            if changes == self._credential_changes:
                self._accesses.setdefault(key, Access(server, row.secret if row else None))
        return self._accesses[key]

    async def _change_credential(
        self, caller: Caller, server: Server, change: Callable[[HomeTransaction], object]
    ) -> None:
        try:
            await self._homes.of(caller).state.write(change, scrub=True)
        finally:
            self._credential_changes += 1
            self._accesses.pop((caller.principal_id, server.id), None)

    def _start_listing(self, access: Access) -> None:
        async def list_tools() -> None:
            try:
                access.tools = await self._within_time(server, lambda mcp: mcp.list_tools(server, access.secret))
                access.problem = None
            except EmmaError as error:
                log.warning("Tool server %s lists no tools: %s", server.name, error.code)
                access.problem, access.list_again_at = error.message, time.monotonic() + REST

        server, now = access.server, time.monotonic()
        if now >= access.list_again_at:
            access.list_again_at = now + LISTING_LASTS
            listing = self._tasks.start(list_tools())
            if access.first_listing is None and not access.tools:
                access.first_listing, access.wait_until = listing, now + FIRST_LISTING_WAIT

    async def _within_time(self, server: Server, request: Callable[[Any], Coroutine[Any, Any, T]]) -> T:
        """Runs a request within the timeout, in a task of its own so that a hung close keeps nobody waiting."""
        task = self._tasks.start(request(await self._mcp_module()))
        try:
            if not (await asyncio.wait([task], timeout=server.timeout))[0]:
                raise ToolFailed(
                    f"{server.name} did not answer within {server.timeout:g} seconds.", code="tool_timeout"
                )
            return task.result()
        finally:
            task.cancel()

    def _mcp_module(self) -> Awaitable[Any]:
        """Imports the module that speaks MCP, on a thread, since the SDK takes about a second."""
        self._sdk = self._sdk or self._tasks.start(asyncio.to_thread(import_module, "emma.features.tools.connection"))
        return asyncio.shield(self._sdk)
