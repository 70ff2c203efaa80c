"""Reading and verifying the audit log."""

from dataclasses import dataclass
from typing import Any

from emma.base.audit import log
from emma.base.audit.refusals import Refusals
from emma.base.db import Database
from emma.identity.authority import Operator


@dataclass(frozen=True)
class AuditOperations:
    """Lists and verifies the audit log."""

    system: Database
    refusals: Refusals

    async def listing(self, operator: Operator, limit: int) -> list[dict[str, Any]]:
        """Lists the newest admin changes and counts of refusals, oldest first."""
        changes = await self.system.read(lambda tx: log.newest(tx, limit))
        refusals = [
            {"number": None, "at": row.pop("hour"), "actor": "emma", "action": "refused", "details": row, "hash": None}
            for row in (await self.refusals.recent())[-limit:]
        ]
        return sorted([*changes, *refusals], key=lambda entry: entry["at"])

    async def verify(self, operator: Operator) -> dict[str, Any]:
        entries, last_hash = await self.system.read(log.verify)
        return {"entries": entries, "hash": last_hash}
