"""What Emma is told as a conversation opens: five sources, each read through the same filter as everything else."""

import time

from emma.homes.clearance import HomeTransaction
from emma.memory.notes import NEWEST, OF_KIND, Note, screened, within_clearance
from emma.memory.screen import Screen

DAY = 24 * 3600

# Most people keep memories alone, and one look spares them the other four queries.
ANYTHING_ELSE = "SELECT 1 FROM main.notes WHERE kind IN ('segment', 'entity', 'relation', 'promise') LIMIT 1"
DUE = f"{OF_KIND} AND NOT done AND coalesce(due, 0) <= :until ORDER BY due NULLS LAST, key LIMIT :limit"
PENDING = """
    kind IN ('entity', 'relation', 'promise') AND pending = 1 AND label IN (1, :clearance)
    ORDER BY time DESC, key DESC LIMIT :limit
"""


def briefing(tx: HomeTransaction, screen: Screen | None) -> dict[str, list[Note]]:
    def read(where: str, limit: int, **values: object) -> list[Note]:
        return screened(within_clearance(tx, where, limit=limit, pending=0, **values), screen)

    sources = {"memories": read(NEWEST, 2, kind="memory")}
    if tx.connection.execute(ANYTHING_ELSE).fetchone():
        now, latest = time.time(), read(NEWEST, 20, kind="segment")
        sources["entities"] = read(NEWEST, 8, kind="entity")
        sources["promises"] = read(DUE, 4, kind="promise", until=now + 7 * DAY)
        sources["emotions"] = [note for note in latest if note.emotion and note.time > now - 7 * DAY][:2]
        sources["pending"] = read(PENDING, 3)
    return sources
