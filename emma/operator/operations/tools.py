"""Tool servers, grants and switches. People's credentials are their own: nothing here reads or sets one."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic import HttpUrl, ValidationError

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Conflict, Invalid, NotFound, StorageError
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.features.tools.servers import Grant, Server, StoredServer
from emma.features.tools.switches import BUILT_IN, StoredSwitch
from emma.features.tools.toolbox import Toolbox, forget_server
from emma.homes.homes import Homes
from emma.identity import people
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Principal
from emma.text.scanner import Scanner

WORD = r"[a-z][a-z0-9-]{0,31}"
MAX_TIMEOUT = 300
WITHDRAW = "DELETE FROM tool_grants WHERE server = :server AND principal_id IS :principal_id AND role IS :role"


@dataclass(frozen=True)
class ToolOperations:
    """Adds tool servers, and grants their use."""

    directory: Directory
    homes: Homes
    scanner: Scanner
    toolbox: Toolbox

    async def add(
        self,
        operator: Operator,
        name: str,
        url: str | None = None,
        command: str | None = None,
        credential: str | None = None,
        label: str = "private",
        timeout: float = 30,  # noqa: ASYNC109 - it is the server's setting, not this call's
        oauth: bool = False,
    ) -> None:
        """Adds a tool server. Nobody can use it until it is granted."""
        if not re.fullmatch(WORD, name):
            raise Invalid("A tool server's name is one short word in lower case, such as calendar.")
        if bool(url) == bool(command and command.strip()):
            raise Invalid("Give a tool server either a URL or a command.")
        if credential and not re.fullmatch(r"[A-Za-z][\w-]{0,63}", credential, re.ASCII):
            raise Invalid("Give the name of the header or environment variable that carries each person's credential.")
        if oauth and (credential or not url):
            raise Invalid("A server that takes an OAuth sign-in has a URL, and no other credential.")
        if not 0 < timeout <= MAX_TIMEOUT:
            raise Invalid(f"A timeout is more than 0 and at most {MAX_TIMEOUT} seconds.")
        server = Server(
            new_id(),
            name,
            url and _url(url),
            _words(command or ""),
            credential or None,
            Level.of_clearance(label),
            timeout,
            oauth=oauth,
        )

        def change(tx: Transaction) -> None:
            if not tx.insert_new(StoredServer, name=name, definition=msgspec.json.encode(server).decode()):
                raise Conflict(f"There is a tool server called {name} already. Remove it first.")
            audit.record(tx, operator.name, "tools.add", server=name, label=str(server.label))

        await self.toolbox.change_setup(change)

    async def remove(self, operator: Operator, name: str) -> None:
        """Removes a tool server, with its grants and everyone's credentials for it."""

        def change(tx: Transaction) -> None:
            _check_exists(tx, name)
            tx.delete(StoredServer, name=name)
            audit.record(tx, operator.name, "tools.remove", server=name)

        server = next((server for server in self.toolbox.servers if server.name == name), None)
        await self.toolbox.change_setup(change)
        if server:
            for person in await self.directory.read(lambda tx: tx.find(Principal)):
                store = self.homes.whole(operator, person.id).state
                with suppress(StorageError):  # A credential that stays in a damaged home is never sent anywhere again.
                    await store.write(lambda tx: forget_server(tx, server), scrub=True)

    async def grant(self, operator: Operator, name: str, names: Sequence[str] = (), roles: Sequence[str] = ()) -> None:
        def change(tx: Transaction) -> None:
            for whom in _grantees(tx, name, names, roles):
                tx.execute(WITHDRAW, **whom)
                tx.insert(Grant, **whom)
                audit.record(tx, operator.name, "tools.grant", **whom)

        await self.toolbox.change_setup(change)

    async def revoke(self, operator: Operator, name: str, names: Sequence[str] = (), roles: Sequence[str] = ()) -> None:
        def change(tx: Transaction) -> None:
            for whom in _grantees(tx, name, names, roles):
                if not tx.execute(WITHDRAW, **whom).rowcount:
                    raise NotFound("There is no such grant. `emma tools list` shows who has one, by name or by role.")
                audit.record(tx, operator.name, "tools.revoke", **whom)

        await self.toolbox.change_setup(change)

    async def switch(self, operator: Operator, name: str, is_on: bool, roles: Sequence[str] = ()) -> None:
        """Turns a built-in tool off, or on: for some roles, or else for everyone."""
        if name not in BUILT_IN:
            raise NotFound(f"The switches are {', '.join(BUILT_IN)}. A server is granted with `emma tools grant`.")
        _check_roles(roles)

        def change(tx: Transaction) -> None:
            tx.delete(StoredSwitch, name=name)
            if roles or not is_on:
                tx.insert(StoredSwitch, name=name, roles=" ".join(sorted(set(roles))) if is_on else "")
            audit.record(tx, operator.name, "tools.on" if is_on else "tools.off", tool=name, roles=" ".join(roles))

        await self.toolbox.change_setup(change)

    async def switches(self, operator: Operator) -> list[dict[str, Any]]:
        roles = self.toolbox.switches.roles
        return [{"name": name, "on": roles.get(name) != [], "roles": roles.get(name, [])} for name in BUILT_IN]

    async def listing(self, operator: Operator) -> list[dict[str, Any]]:
        names = {row.id: row.name for row in await self.directory.read(lambda tx: tx.find(Principal))}
        return [
            {
                "name": server.name,
                "address": self.scanner.redact(server.url or shlex.join(server.command)),
                "credential": "OAuth" if server.oauth else server.credential,
                "label": str(server.label),
                "timeout": server.timeout,
                "people": sorted(names[principal_id] for principal_id in server.people & names.keys()),
                "roles": sorted(server.roles),
            }
            for server in self.toolbox.servers
        ]


def _grantees(tx: Transaction, server: str, names: Sequence[str], roles: Sequence[str]) -> list[dict[str, Any]]:
    _check_exists(tx, server)
    if not (names or roles):
        raise Invalid("Name at least one person or role.")
    _check_roles(roles)
    grantees = [(people.named(tx, name).id, None) for name in names] + [(None, role) for role in roles]
    return [{"server": server, "principal_id": principal_id, "role": role} for principal_id, role in grantees]


def _check_roles(roles: Sequence[str]) -> None:
    if not all(re.fullmatch(WORD, role) for role in roles):
        raise Invalid("A role is one short word in lower case, such as adult or finance.")


def _check_exists(tx: Transaction, name: str) -> None:
    if not tx.get(StoredServer, name=name):
        raise NotFound(f"There is no tool server called {name!r}. `emma tools list` shows them.")


def _url(url: str) -> str:
    try:
        return str(HttpUrl(url))
    except ValidationError:
        raise Invalid("A tool server's URL starts with http:// or https://, as in https://example.com/mcp.") from None


def _words(command: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(command))
    except ValueError:
        raise Invalid("The command has a quotation mark that is not closed.") from None
