"""What Emma wrote from something shares its fate: replies and summaries lose what is forgotten, erased or raised."""

from collections.abc import Iterator, Sequence

from emma.homes.clearance import HomeTransaction
from emma.levels import Level
from emma.search.echoes import Echoes

WRITTEN_SINCE = {
    "messages": """
        SELECT reply.rowid, reply.text, coalesce(question.text, '') FROM main.messages AS reply
        LEFT JOIN main.messages AS question ON question.session_id = reply.session_id AND question.seq = reply.parent
        WHERE reply.role = 'assistant' AND reply.created_at >= :since
    """,
    "summaries": "SELECT rowid, text, '' FROM main.summaries",
}


def remove_echoes(tx: HomeTransaction, sources: Sequence[str], since: float) -> None:
    for table, rowid, without in _echoing(tx, sources, since):
        tx.execute(f"UPDATE main.{table} SET text = :text WHERE rowid = :rowid", text=without, rowid=rowid)


def raise_echoes(tx: HomeTransaction, sources: Sequence[str], since: float, label: Level) -> None:
    for table, rowid, _ in _echoing(tx, sources, since):
        tx.execute(f"UPDATE main.{table} SET label = max(label, :to) WHERE rowid = :rowid", to=int(label), rowid=rowid)


def _echoing(tx: HomeTransaction, sources: Sequence[str], since: float) -> Iterator[tuple[str, int, str]]:
    echoes = Echoes(sources)
    for table, query in WRITTEN_SINCE.items():
        written = tx.execute(query, since=since)
        # All are found before any is changed, since the cursor is still open.
        yield from [
            (table, rowid, without)
            for rowid, text, question in written
            if (without := echoes.removed_from(text, question)) != text
        ]
