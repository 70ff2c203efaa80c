"""People, their bindings and their invitations."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from emma.audit import log as audit
from emma.db import Transaction
from emma.errors import EmmaError, Invalid
from emma.identity import invitations, people
from emma.identity.accounts import Account
from emma.identity.authority import Operator
from emma.identity.tables import Binding, Principal
from emma.levels import Level
from emma.services import Services

T = TypeVar("T")

MAX_INVITATION_DAYS = 90


async def add(services: Services, operator: Operator, names: list[str]) -> list[str]:
    """All of them or none. Returns their principal ids."""
    return await add_with_accounts(services, operator, [(name, []) for name in names])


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
        # Homes first: a crash in between leaves an empty folder that nobody is resolved to.
        for _ in newcomers:
            ids.append(await services.homes.create(operator))
        await services.directory.change(register)
    except (EmmaError, OSError):
        for principal_id in ids:
            await services.homes.remove(operator, principal_id)
        raise
    return ids


async def listing(services: Services, operator: Operator) -> list[dict[str, Any]]:
    principals, bindings = await services.directory.read(lambda tx: (tx.find(Principal), tx.find(Binding)))
    accounts = defaultdict(list)
    for row in bindings:
        ceiling = None if row["ceiling"] is None else str(Level(row["ceiling"]))
        accounts[row["principal_id"]].append({"channel": row["channel"], "subject": row["subject"], "ceiling": ceiling})
    return [
        {
            "id": row["id"],
            "name": row["name"],
            "role": row["role"],
            "status": "suspended" if row["suspended"] else "active",
            "bindings": accounts[row["id"]],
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
    if not 0 < days <= MAX_INVITATION_DAYS:
        raise Invalid(f"An invitation lasts more than 0 and at most {MAX_INVITATION_DAYS} days.")
    return await _change(services, operator, name, "invite", lambda tx, who: invitations.invite(tx, who, days * 86400))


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
        principal_id = people.named(tx, name)["id"]
        audit.record(tx, operator.name, f"people.{verb}", principal=principal_id, **({"what": what} if what else {}))
        return work(tx, principal_id)

    return await services.directory.change(change)
