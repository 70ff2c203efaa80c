"""Reading and verifying the audit log."""

from dataclasses import dataclass
from typing import Any

from emma.base.audit import log
from emma.base.audit.refusals import Refusals
from emma.base.db import Database
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.key_records import key_title


@dataclass(frozen=True)
class AuditOperations:
    """Lists and verifies the audit log."""

    system: Database
    refusals: Refusals
    directory: Directory

    async def listing(self, operator: Operator, limit: int) -> list[dict[str, Any]]:
        """Lists the newest admin changes and counts of refusals, oldest first. A count is dated by its last refusal."""
        changes = await self.system.read(lambda tx: log.newest(tx, limit))
        keys = await self.directory.key_records.by_id()
        for details in (change["details"] for change in changes):
            # Added here, since the log itself outlives an erasure and a key's name may tell whose it was
            if key := keys.get(details.get("key") or details.get("target")):
                details |= {"key_name": key_title(key), "key_used_at": key.used_at}
        refusals = sorted(map(_as_entry, await self.refusals.recent()), key=lambda entry: entry["at"])[-limit:]
        return sorted([*changes, *refusals], key=lambda entry: entry["at"])

    async def verify(self, operator: Operator) -> dict[str, Any]:
        entries, last_hash = await self.system.read(log.verify)
        return {"entries": entries, "hash": last_hash}


def _as_entry(counted: dict[str, Any]) -> dict[str, Any]:
    hour, last_at = counted.pop("hour"), counted.pop("last_at")
    return {
        "number": None,
        "at": last_at or hour,
        "actor": "emma",
        "action": "refused",
        "details": counted,
        "hash": None,
    }
