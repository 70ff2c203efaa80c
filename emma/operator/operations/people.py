"""People, their bindings and their invitations."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import EmmaError, Invalid, StorageError
from emma.base.ids import new_id
from emma.base.interruption import stop_if_interrupted
from emma.base.levels import Level
from emma.features.files.downloads import Downloads
from emma.homes import orphans
from emma.homes.homes import Homes
from emma.identity import invitations, people
from emma.identity.accounts import Account
from emma.identity.authority import Operator
from emma.identity.channel_registry import BROWSER
from emma.identity.directory import Directory
from emma.identity.tables import Binding, Principal
from emma.operator.operations.channels import ChannelOperations
from emma.operator.operations.keys import KeyOperations

T = TypeVar("T")

MAX_INVITATION_DAYS = 90
HOMES_AT_ONCE = 200


@dataclass(frozen=True)
class PeopleOperations:
    """Adds, invites, binds and suspends people."""

    folder: Path
    directory: Directory
    homes: Homes
    keys: KeyOperations
    channels: ChannelOperations
    downloads: Downloads

    async def add(self, operator: Operator, names: list[str]) -> list[str]:
        """Adds all of these people or none. Returns their principal ids."""
        return await self.add_with_accounts(operator, [(name, people.DEFAULT_ROLE, []) for name in names])

    async def add_first(self, operator: Operator, name: str) -> str | None:
        """Adds someone if nobody is here yet, and returns a key for them."""
        if await self.directory.read(lambda tx: tx.row("SELECT 1 FROM principals LIMIT 1")):
            return None
        (key,) = await self.keys.add(operator, await self.add(operator, [name]))
        return key

    async def add_with_accounts(self, operator: Operator, newcomers: list[tuple[str, str, list[Account]]]) -> list[str]:
        """Takes each one's name, role and accounts."""

        def register(tx: Transaction) -> None:
            for principal_id, (name, role, accounts) in zip(ids, newcomers, strict=True):
                people.add(tx, principal_id, name, role)
                for account in accounts:
                    people.bind(tx, principal_id, account)
                audit.record(
                    tx, operator.name, "people.add", principal=principal_id, channels=[a.channel for a in accounts]
                )
                if role != people.DEFAULT_ROLE:
                    audit.record(tx, operator.name, "people.role", principal=principal_id, what=role)

        ids: list[str] = []
        try:
            # Homes first: a crash in between leaves empty ones, which the next start removes.
            for start in range(0, len(newcomers), HOMES_AT_ONCE):
                stop_if_interrupted()
                ids += [new_id() for _ in newcomers[start : start + HOMES_AT_ONCE]]
                await self.homes.create(operator, ids[start:])
            await self.directory.change(register)
        except (EmmaError, OSError):
            for principal_id in ids:
                await self.homes.remove(operator, principal_id)
            raise
        return ids

    async def ownerless_homes(self, operator: Operator) -> list[str]:
        """Returns the ids of homes that belong to nobody. One that is being erased still has its record."""
        found = await asyncio.to_thread(orphans.home_ids, self.folder)
        query = "SELECT id FROM principals UNION ALL SELECT principal_id FROM erasures"
        return sorted(found - {row["id"] for row in await self.directory.read(lambda tx: tx.rows(query))})

    async def clear_leftovers(self, operator: Operator) -> None:
        """Removes unused homes of nobody's, and outdated invitations. It runs at start, before anyone is added."""
        for principal_id in await self.ownerless_homes(operator):
            if await orphans.is_unused(self.homes.whole(operator, principal_id)):
                await self.homes.remove(operator, principal_id)
        if await self.directory.read(invitations.outdated):
            await self.directory.change(lambda tx: invitations.end_outdated(tx, operator))

    async def listing(self, operator: Operator) -> list[dict[str, Any]]:
        principals, bindings = await self.directory.read(lambda tx: (tx.find(Principal), tx.find(Binding)))
        accounts = defaultdict(list)
        for row in bindings:
            ceiling = None if row.ceiling is None else str(Level(row.ceiling))
            accounts[row.principal_id].append({"channel": row.channel, "subject": row.subject, "ceiling": ceiling})
            if row.chosen is not None:
                accounts[row.principal_id][-1]["chosen"] = str(Level(row.chosen))
        return [
            {
                "id": row.id,
                "name": row.name,
                "role": row.role,
                "status": "suspended" if row.suspended else "active",
                "bindings": accounts[row.id],
            }
            for row in principals
        ]

    async def bind(self, operator: Operator, name: str, channel: str, subject: str) -> None:
        """Binds an account to a person, or confirms one that they linked from a lower surface."""
        account = Account.parse(channel, subject)
        await self._change(operator, name, "bind", lambda tx, who: people.bind(tx, who, account), account.channel)

    async def unbind(self, operator: Operator, name: str, channel: str, subject: str) -> None:
        account = Account(channel, subject) if channel == BROWSER else Account.parse(channel, subject)
        await self._change(operator, name, "unbind", lambda tx, who: people.unbind(tx, who, account), account.channel)

    async def invite(self, operator: Operator, name: str, days: float = 7) -> str:
        """Returns the code. The person's earlier one stops working."""
        if not 0 < days <= MAX_INVITATION_DAYS:
            raise Invalid(f"An invitation lasts more than 0 and at most {MAX_INVITATION_DAYS} days.")
        return await self._change(operator, name, "invite", lambda tx, who: invitations.invite(tx, who, days * 86400))

    async def open_invitations(self, operator: Operator) -> list[dict[str, Any]]:
        """Lists each invited person's `id` and `name`, and `expires_at`. The codes themselves are not kept."""
        return [dict(row) for row in await self.directory.read(invitations.still_open)]

    async def uninvite(self, operator: Operator, name: str) -> None:
        await self._change(operator, name, "uninvite", invitations.cancel)

    async def suspend(self, operator: Operator, name: str) -> None:
        """Refuses a person everywhere, and ends their public links: whoever has their phone may have made one."""
        principal_id = await self._set_suspended(operator, name, True)
        try:
            await self.downloads.withdraw_all_of(operator, principal_id)
        except StorageError:  # Their home is damaged.
            await self.downloads.remove_unclaimed(operator)

    async def resume(self, operator: Operator, name: str) -> None:
        """Ends a suspension, and sends the replies that it held."""
        await self.channels.release(operator, await self._set_suspended(operator, name, False))

    async def rename(self, operator: Operator, name: str, new_name: str) -> None:
        await self._change(operator, name, "rename", lambda tx, who: people.rename(tx, who, new_name))

    async def set_role(self, operator: Operator, name: str, role: str) -> None:
        people.checked_role(role)
        await self._change(operator, name, "role", lambda tx, who: tx.update(Principal, {"id": who}, role=role), role)

    async def _set_suspended(self, operator: Operator, name: str, suspended: bool) -> str:
        def change(tx: Transaction, principal_id: str) -> str:
            tx.update(Principal, {"id": principal_id}, suspended=suspended)
            return principal_id

        return await self._change(operator, name, "suspend" if suspended else "resume", change)

    async def _change(
        self, operator: Operator, name: str, verb: str, work: Callable[[Transaction, str], T], what: str = ""
    ) -> T:
        def change(tx: Transaction) -> T:
            principal_id = people.named(tx, name).id
            audit.record(
                tx, operator.name, f"people.{verb}", principal=principal_id, **({"what": what} if what else {})
            )
            return work(tx, principal_id)

        return await self.directory.change(change)
