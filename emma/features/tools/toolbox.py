"""Each person's access to the tool servers. Whatever is remembered here is keyed by person and server."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec
from cachetools import LRUCache, TTLCache

from emma.base.background import Tasks
from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.errors import EmmaError, Invalid, NotFound
from emma.base.ids import digest
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.calendars.accounts import Calendars
from emma.features.tools.servers import Server, read_servers
from emma.features.tools.switches import Switches
from emma.features.tools.values import RemoteTool, ToolFailed, ToolResult
from emma.homes.homes import Homes
from emma.homes.tables.tools import AllowedTool, ToolCredential
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.text.translations import Translator

if TYPE_CHECKING:
    from emma.features.tools.oauth import OAuthAccount

log = logging.getLogger(__name__)

T = TypeVar("T")

LISTING_LASTS = 600
FIRST_LISTING_WAIT = 3  # A turn waits for a listing only if there has never been one.
REST = 30  # After a failure. A model would otherwise wait out a hung server again in every round.
MAX_REMEMBERED = 1000
SIGN_IN_LIFETIME = 900
MAX_SECRET_LENGTH = 8192
MAX_NAME = 64  # Of a tool. It is what model servers accept.


@dataclass(slots=True)
class Access:
    """What one person has of one server."""

    server: Server
    secret: str | None = field(repr=False)  # With OAuth, the SDK's record of the tokens
    account: "OAuthAccount | None" = None
    tools: Sequence[RemoteTool] = ()
    problem: str | Phrase | None = None  # Why the last listing failed
    list_again_at: float = 0
    first_listing: asyncio.Task[None] | None = None
    wait_until: float = 0
    resting_until: float = 0

    @property
    def is_connected(self) -> bool:
        return not self.server.needs_credential or bool(self.tokens)

    @property
    def tokens(self) -> list[str]:
        """What the server has been sent in the person's name."""
        if not (self.secret and self.server.oauth):
            return self.secret.split()[-1:] if self.secret else []
        tokens = msgspec.json.decode(self.secret).get("tokens") or {}
        return [tokens[kind] for kind in ("access_token", "refresh_token") if tokens.get(kind)]

    def key_of(self, tool: RemoteTool) -> str:
        return f"{self.server.id}/{tool.name}"


class Toolbox:
    def __init__(self, system: Database, homes: Homes, calendars: Calendars, link_base: str) -> None:
        self.servers: Sequence[Server] = ()
        self.switches = Switches({})
        self.calendars = calendars
        self.link_base = link_base
        # Who is signing in to which server, by the secret that their browser holds
        self.signing_in: TTLCache[str, tuple[Caller, str]] = TTLCache(math.inf, SIGN_IN_LIFETIME)
        self._system = system
        self._homes = homes
        self._accesses: LRUCache[tuple[str, str], Access] = LRUCache(MAX_REMEMBERED)
        self._credential_changes = 0
        self._tasks = Tasks()
        self._sdk: asyncio.Task[Any] | None = None

    @classmethod
    async def load(cls, system: Database, homes: Homes, calendars: Calendars, link_base: str) -> Self:
        toolbox = cls(system, homes, calendars, link_base)
        toolbox.servers, toolbox.switches = await system.read(_read_setup)
        return toolbox

    async def change_setup(self, change: Work[None]) -> None:
        """Changes the servers, their grants or the switches."""

        def change_and_read(tx: Transaction) -> tuple[list[Server], Switches]:
            change(tx)
            return _read_setup(tx)

        self.servers, self.switches = await self._system.write(change_and_read, scrub=True)

    async def accesses(self, caller: Caller) -> list[Access]:
        """Returns the servers that this caller may use here and now, with their tools as last listed."""
        accesses = [await self._access(caller, server) for server in self.servers if server.admits(caller)]
        for access in accesses:
            if access.is_connected and time.monotonic() >= access.list_again_at:
                await (self.account(caller, access.server.id) if access.server.oauth else self._mcp_module())
                self._start_listing(access)
        for access in accesses:
            if access.first_listing and not access.first_listing.done():
                await asyncio.wait([access.first_listing], timeout=max(0, access.wait_until - time.monotonic()))
        return accesses

    async def status(self, caller: Caller, say: Translator) -> list[dict[str, Any]]:
        """Describes the caller's servers for their own eyes, with no secret in it."""
        allowed = await self.allowed(caller)
        return [
            {
                "name": access.server.name,
                "needs_credential": access.server.needs_credential,
                "oauth": access.server.oauth,
                "connected": access.is_connected,
                "problem": access.problem and say.text(access.problem),
                "tools": [
                    {"name": tool.name, "read_only": tool.read_only, "allowed": access.key_of(tool) in allowed}
                    for tool in access.tools
                ],
            }
            for access in await self.accesses(caller)
        ]

    async def connect(self, caller: Caller, name: str, secret: str) -> None:
        """Tries a person's credential on a server, and keeps it only if the server takes it."""
        server, secret = self._server(caller, name), secret.strip()
        if server.oauth:
            raise Invalid(Phrase("{server} takes a sign-in. Send /login, and open Tools.", server=server.name))
        if not server.credential:
            raise Invalid(Phrase("{server} needs no credential.", server=server.name))
        if not re.fullmatch(rf"[ -~]{{1,{MAX_SECRET_LENGTH}}}", secret):
            form = Phrase("A credential is one line of 1 to {most} ASCII characters.", most=MAX_SECRET_LENGTH)
            raise Invalid(form, param="secret")
        tools = await self._within_time(server, lambda mcp: mcp.list_tools(server, secret))
        await self._change_credential(
            caller, server, lambda tx: tx.put(ToolCredential, server_id=server.id, secret=secret)
        )
        access = await self._access(caller, server)
        if access.secret == secret:
            access.tools, access.list_again_at = tools, time.monotonic() + LISTING_LASTS

    async def disconnect(self, caller: Caller, name: str) -> None:
        server = self._server(caller, name)
        if server.oauth:
            await (await self.account(caller, name)).sign_out()
        await self._change_credential(caller, server, lambda tx: forget_server(tx, server))

    async def account(self, caller: Caller, name: str) -> "OAuthAccount":
        """Returns the person's account on a server that takes a sign-in."""
        server = self._server(caller, name)
        if not server.oauth:
            raise Invalid(Phrase("{server} takes no sign-in.", server=server.name))
        await self._mcp_module()
        from emma.features.tools.oauth import OAuthAccount, TokenStore

        def keep_up(tokens: str | None) -> None:
            access.secret = tokens
            if access.problem or not access.tools:  # A new sign-in may mend it.
                access.list_again_at, access.first_listing = 0, None

        access = await self._access(caller, server)
        if access.account is None:
            store = TokenStore(self._homes.of(caller).state, server, keep_up)
            access.account = OAuthAccount(store, server, caller.principal_id, self.link_base)
        return access.account

    async def allowed(self, caller: Caller) -> set[str]:
        """Returns the keys of the tools that the person lets run without asking."""
        if not self.switches.admit(caller, "allowing"):
            return set()
        return {row.key for row in await self._homes.of(caller).state.read(lambda tx: tx.find(AllowedTool))}

    async def allow(self, caller: Caller, name: str, *, for_good: bool) -> None:
        """Lets a tool that changes something run without asking, or takes that back."""
        keys = {"calendar": "calendar"} if self.switches.admit(caller, "calendar") else {}
        for access in await self.accesses(caller):
            keys |= {tool_name(access.server.name, t.name): access.key_of(t) for t in access.tools if not t.read_only}
        if name not in keys:
            raise NotFound(Phrase("No tool of that name asks first here. /tools lists them."))
        store = self._homes.of(caller).state
        if for_good:
            self.switches.require(caller, "allowing")
            await store.write(lambda tx: tx.put(AllowedTool, key=keys[name]))
        else:
            await store.write(lambda tx: tx.delete(AllowedTool, key=keys[name]))

    def above(self, caller: Caller, clearance: Level) -> list[Server]:
        """Returns the servers that the caller has been granted, but whose answers are above a clearance."""
        return [server for server in self.servers if server.is_granted_to(caller) and server.label > clearance]

    async def ready(self, caller: Caller, server_id: str) -> Access:
        """Returns the access for one call. It is checked anew, so a withdrawn grant or credential holds at once."""
        access = await self._access(caller, self._server(caller, server_id))
        if not access.is_connected:
            lacking = Phrase("You have not connected your own {server} account.", server=access.server.name)
            raise ToolFailed(lacking, code="tool_credential")
        if time.monotonic() < access.resting_until:
            raise ToolFailed(
                Phrase("{server} has just failed to answer. Try again in half a minute.", server=access.server.name)
            )
        if access.server.oauth:
            await self.account(caller, server_id)
        return access

    async def call(self, access: Access, tool: str, arguments: dict[str, Any]) -> ToolResult:
        server, secret = access.server, access.account or access.secret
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
        for server in self.above(caller, caller.clearance):
            if name_or_id in (server.name, server.id):
                raise NotFound(too_high_here(server))
        raise NotFound(Phrase("You have no such tool server here."))

    async def _access(self, caller: Caller, server: Server) -> Access:
        key = caller.principal_id, server.id
        while key not in self._accesses:
            changes, store = self._credential_changes, self._homes.of(caller).state
            row = None
            if server.needs_credential:
                row = await store.read(lambda tx: tx.get(ToolCredential, server_id=server.id))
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
                access.tools = await self._within_time(
                    server, lambda mcp: mcp.list_tools(server, access.account or access.secret)
                )
                access.problem = None
            except EmmaError as error:
                log.warning("Tool server %s lists no tools: %s", server.name, error.code)
                access.problem, access.list_again_at = error.phrase, time.monotonic() + REST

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
                late = Phrase(
                    "{server} did not answer within {seconds} seconds.",
                    server=server.name,
                    seconds=format(server.timeout, "g"),
                )
                raise ToolFailed(late, code="tool_timeout")
            return task.result()
        finally:
            task.cancel()

    def _mcp_module(self) -> Awaitable[Any]:
        """Imports the module that speaks MCP, on a thread, since the SDK takes about a second."""
        self._sdk = self._sdk or self._tasks.start(asyncio.to_thread(import_module, "emma.features.tools.connection"))
        return asyncio.shield(self._sdk)


def tool_name(server: str, tool: str) -> str:
    """Names a tool for the model. A server's name has no underscore, so its tools can shadow nobody else's."""
    name = f"{server}__{tool}"
    if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{MAX_NAME}}}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: MAX_NAME - 7]}_{digest(name)[:6]}"


def too_high_here(server: Server) -> Phrase:
    return Phrase(
        "You have {server}, but its answers are `{label}`, and this chat is not cleared for that. "
        "Use it in a chat that is, or see /clearance.",
        server=server.name,
        label=str(server.label),
    )


def forget_server(tx: HomeTransaction, server: Server) -> None:
    """Deletes a person's credential for a server, and their leave for its tools."""
    tx.delete(ToolCredential, server_id=server.id)
    tx.delete_where(AllowedTool, "instr(key, :prefix) = 1", prefix=f"{server.id}/")


def _read_setup(tx: Transaction) -> tuple[list[Server], Switches]:
    return read_servers(tx), Switches.read(tx)
