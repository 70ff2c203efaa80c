"""What Emma is told as a conversation opens: five sources, each read through the same filter as everything else."""

import time

from emma.homes import notes
from emma.homes.notes import OF_KIND, PENDING, Note
from emma.homes.transaction import HomeTransaction

WEEK = 7 * 24 * 3600
DUE = f"{OF_KIND} AND NOT done AND coalesce(due, 0) <= :until ORDER BY due NULLS LAST, key"
# Most people keep memories alone, and one look spares them the other four queries.
ANYTHING_ELSE = """
    SELECT 1 FROM notes WHERE kind IN ('segment', 'entity', 'relation', 'promise') AND pending IN (0, 1) LIMIT 1
"""


def briefing(tx: HomeTransaction, memories: int = 2) -> list[Note]:
    newest = notes.newest(tx, OF_KIND, memories, kind="memory") if memories else []
    if not tx.rows(ANYTHING_ELSE):
        return newest
    now = time.time()

    def recent_moods() -> list[Note]:
        segments = notes.newest(tx, OF_KIND, 6, kind="segment")
        return [note for note in segments if note.emotion and note.time > now - WEEK][:2]

    entities = notes.newest(tx, OF_KIND, 8, kind="entity")
    promises = notes.select(tx, DUE, 4, kind="promise", until=now + WEEK)
    return [*newest, *entities, *promises, *tx.choose(recent_moods), *notes.newest(tx, PENDING, 3)]
