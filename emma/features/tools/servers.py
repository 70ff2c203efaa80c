"""The tool servers in `system.db`, and who may use each."""

from collections import defaultdict

import msgspec
from msgspec import Struct
from sqlmodel import Field

from emma.base.db import Transaction
from emma.base.db.system import SystemTable
from emma.base.levels import Level
from emma.identity.authority import Caller


class StoredServer(SystemTable, table=True):
    __tablename__ = "tool_servers"

    name: str = Field(primary_key=True)
    definition: str


class Grant(SystemTable, table=True):
    """Leave to use a server, for one person or for everyone with a role."""

    __tablename__ = "tool_grants"

    number: int = Field(primary_key=True)
    server: str = Field(foreign_key="tool_servers.name", ondelete="CASCADE")
    principal_id: str | None = Field(foreign_key="principals.id", ondelete="CASCADE")
    role: str | None


class Server(Struct, frozen=True):
    id: str
    name: str
    url: str | None  # Streamable HTTP, or else
    command: tuple[str, ...]  # a program that speaks on its standard input and output
    credential: str | None  # The header or environment variable that carries each person's own secret
    label: Level  # Of what it returns. A surface that is not cleared for this is not offered its tools.
    timeout: float
    people: frozenset[str] = frozenset()
    roles: frozenset[str] = frozenset()
    oauth: bool = False  # Each person signs in, in place of giving a secret.

    @property
    def needs_credential(self) -> bool:
        return self.oauth or bool(self.credential)

    def is_granted_to(self, caller: Caller) -> bool:
        return caller.is_direct and (caller.principal_id in self.people or caller.role in self.roles)

    def admits(self, caller: Caller) -> bool:
        return self.is_granted_to(caller) and caller.clearance >= self.label


def read_servers(tx: Transaction) -> list[Server]:
    grants = defaultdict(list)
    for grant in tx.find(Grant):
        grants[grant.server].append(grant)
    return [
        msgspec.structs.replace(
            msgspec.json.decode(row.definition, type=Server),
            people=frozenset(grant.principal_id for grant in grants[row.name] if grant.principal_id),
            roles=frozenset(grant.role for grant in grants[row.name] if grant.role),
        )
        for row in tx.find(StoredServer)
    ]
