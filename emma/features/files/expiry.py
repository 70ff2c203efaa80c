"""When each home next has something to remove, so that a sweep opens only those homes and start-up opens none."""

import math
import time

from sqlmodel import Field

from emma.base.db.system import SystemTable
from emma.features.due_homes import DueHomes

RETRY_AFTER = 3600

# Selecting from `principals` passes over someone who has just been erased.
ADD = "INSERT OR IGNORE INTO download_sweeps SELECT :due_at, id FROM principals WHERE id = :id"
DONE = "DELETE FROM download_sweeps WHERE principal_id = :id AND due_at <= :until"


class Sweep(SystemTable, table=True):
    __tablename__ = "download_sweeps"

    due_at: int = Field(primary_key=True)
    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")


class ExpiryList(DueHomes):
    what = "expired files"
    due = "SELECT DISTINCT principal_id FROM download_sweeps WHERE due_at <= :now"
    quiet = "SELECT 0, min(due_at) FROM download_sweeps"

    async def add(self, principal_id: str, due_at: float) -> None:
        """Plans a sweep of a home. Call it under the person's lock."""
        await self._write_and_wake(lambda tx: tx.rows(ADD, due_at=math.ceil(due_at), id=principal_id))

    async def settle(self, principal_id: str, until: float) -> None:
        """Records that what had expired by then is gone."""
        await self._system.write(lambda tx: tx.rows(DONE, id=principal_id, until=until))

    async def _postpone(self, principal_id: str) -> None:
        now = time.time()
        await self.add(principal_id, now + RETRY_AFTER)
        await self.settle(principal_id, now)
