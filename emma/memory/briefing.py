"""What Emma is told as a conversation opens: five sources, each read through the same filter as everything else."""

import time

from emma.homes.clearance import HomeTransaction
from emma.memory.notes import DUE, NEWEST, PENDING, Note, select
from emma.memory.screen import Screen

WEEK = 7 * 24 * 3600

# Most people keep memories alone, and one look spares them the other four queries.
ANYTHING_ELSE = "SELECT 1 FROM main.notes WHERE kind IN ('segment', 'entity', 'relation', 'promise') LIMIT 1"


def briefing(tx: HomeTransaction, screen: Screen | None) -> list[Note]:
    memories = select(tx, NEWEST, screen, 2, kind="memory")
    if not tx.connection.execute(ANYTHING_ELSE).fetchone():
        return memories
    now = time.time()
    entities = select(tx, NEWEST, screen, 8, kind="entity")
    promises = select(tx, DUE, screen, 4, kind="promise", until=now + WEEK)
    moods = [note for note in select(tx, NEWEST, screen, 6, kind="segment") if note.emotion and note.time > now - WEEK]
    return [*memories, *entities, *promises, *moods[:2], *select(tx, PENDING, screen, 3)]
