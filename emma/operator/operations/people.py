"""People, their bindings and their invitations."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from emma.app.services import Services
from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import EmmaError, Invalid
from emma.base.interruption import stop_if_interrupted
from emma.base.levels import Level
from emma.homes import orphans
from emma.identity import invitations, people
from emma.identity.accounts import Account
from emma.identity.authority import Operator
from emma.identity.tables import Binding, Principal
from emma.operator.operations import keys

T = TypeVar("T")

MAX_INVITATION_DAYS = 90


async def add(services: Services, operator: Operator, names: list[str]) -> list[str]:
    """All of them or none. Returns their principal ids."""
    return await add_with_accounts(services, operator, [(name, []) for name in names])


async def add_first(services: Services, operator: Operator, name: str) -> str | None:
    """Adds someone if nobody is here yet, and returns a key for them."""
    if await services.directory.read(lambda tx: tx.row("SELECT 1 FROM principals LIMIT 1")):
        return None
    (key,) = await keys.add(services, operator, await add(services, operator, [name]))
    return key


async def add_with_accounts(
    services: Services, operator: Operator, newcomers: list[tuple[str, list[Account]]]
) -> list[str]:
    def register(tx: Transaction) -> None:
        for principal_id, (name, accounts) in zip(ids, newcomers, strict=True):
            people.add(tx, principal_id, name)
            for account in accounts:
                people.bind(tx, principal_id, account)
            audit.record(
                tx, operator.name, "people.add", principal=principal_id, channels=[a.channel for a in accounts]
            )

    ids: list[str] = []
    try:
        # Homes first: a crash in between leaves empty ones, which the next start removes.
        for _ in newcomers:
            stop_if_interrupted()
            ids.append(await services.homes.create(operator))
        await services.directory.change(register)
    except (EmmaError, OSError):
        for principal_id in ids:
            await services.homes.remove(operator, principal_id)
        raise
    return ids


async def ownerless_homes(services: Services, operator: Operator) -> list[str]:
    """Their ids. One that is being erased still has its record."""
    found = await asyncio.to_thread(orphans.home_ids, services.folder)
    query = "SELECT id FROM principals UNION ALL SELECT principal_id FROM erasures"
    return sorted(found - {row["id"] for row in await services.directory.read(lambda tx: tx.rows(query))})


async def clear_leftovers(services: Services, operator: Operator) -> None:
    """Run at every start, before anyone can be added: removes unused homes of nobody's, and outdated invitations."""
    for principal_id in await ownerless_homes(services, operator):
        if await orphans.is_unused(services.homes.whole(operator, principal_id)):
            await services.homes.remove(operator, principal_id)
    if await services.directory.read(invitations.outdated):
        await services.directory.change(lambda tx: invitations.end_outdated(tx, operator))


async def listing(services: Services, operator: Operator) -> list[dict[str, Any]]:
    principals, bindings = await services.directory.read(lambda tx: (tx.find(Principal), tx.find(Binding)))
    accounts = defaultdict(list)
    for row in bindings:
        ceiling = None if row.ceiling is None else str(Level(row.ceiling))
        accounts[row.principal_id].append({"channel": row.channel, "subject": row.subject, "ceiling": ceiling})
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


async def bind(services: Services, operator: Operator, name: str, channel: str, subject: str) -> None:
    """Also how the operator confirms an account that a person linked from a lower surface."""
    account = Account.parse(channel, subject)
    await _change(services, operator, name, "bind", lambda tx, who: people.bind(tx, who, account), account.channel)


async def unbind(services: Services, operator: Operator, name: str, channel: str, subject: str) -> None:
    account = Account.parse(channel, subject)
    await _change(services, operator, name, "unbind", lambda tx, who: people.unbind(tx, who, account), account.channel)


async def invite(services: Services, operator: Operator, name: str, days: float = 7) -> str:
    """Returns the code. The person's earlier one stops working."""
    if not 0 < days <= MAX_INVITATION_DAYS:
        raise Invalid(f"An invitation lasts more than 0 and at most {MAX_INVITATION_DAYS} days.")
    return await _change(services, operator, name, "invite", lambda tx, who: invitations.invite(tx, who, days * 86400))


async def open_invitations(services: Services, operator: Operator) -> list[dict[str, Any]]:
    """Each person's `id` and `name`, and `expires_at`. The codes themselves are not kept."""
    return [dict(row) for row in await services.directory.read(invitations.still_open)]


async def uninvite(services: Services, operator: Operator, name: str) -> None:
    await _change(services, operator, name, "uninvite", invitations.cancel)


async def suspend(services: Services, operator: Operator, name: str) -> None:
    await _change(
        services, operator, name, "suspend", lambda tx, who: tx.update(Principal, {"id": who}, suspended=True)
    )


async def resume(services: Services, operator: Operator, name: str) -> None:
    await _change(
        services, operator, name, "resume", lambda tx, who: tx.update(Principal, {"id": who}, suspended=False)
    )


async def set_role(services: Services, operator: Operator, name: str, role: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", role):
        raise Invalid("A role is one short word in lower case, such as adult or finance.")
    await _change(services, operator, name, "role", lambda tx, who: tx.update(Principal, {"id": who}, role=role), role)


async def _change(
    services: Services, operator: Operator, name: str, verb: str, work: Callable[[Transaction, str], T], what: str = ""
) -> T:
    def change(tx: Transaction) -> T:
        principal_id = people.named(tx, name).id
        audit.record(tx, operator.name, f"people.{verb}", principal=principal_id, **({"what": what} if what else {}))
        return work(tx, principal_id)

    return await services.directory.change(change)
