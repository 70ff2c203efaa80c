"""Reading and verifying the audit log."""

from typing import Any

from emma.app.services import Services
from emma.base.audit import log
from emma.identity.authority import Operator


async def listing(services: Services, operator: Operator, limit: int) -> list[dict[str, Any]]:
    """The newest admin changes and counts of refusals, oldest first."""
    changes = await services.system.read(lambda tx: log.newest(tx, limit))
    refusals = [
        {"number": None, "at": row.pop("hour"), "actor": "emma", "action": "refused", "details": row, "hash": None}
        for row in (await services.refusals.recent())[-limit:]
    ]
    return sorted([*changes, *refusals], key=lambda entry: entry["at"])


async def verify(services: Services, operator: Operator) -> dict[str, Any]:
    entries, last_hash = await services.system.read(log.verify)
    return {"entries": entries, "hash": last_hash}
