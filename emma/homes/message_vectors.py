"""Keeps and reads the vectors of messages. Each is reached through its message, and so within the clearance."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.homes.derived import as_json
from emma.homes.messages import VISIBLE
from emma.homes.tables.memory import VECTORS
from emma.homes.transaction import HomeTransaction

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

MessageKey = tuple[str, int]  # Its session and its number

COMPARED_AT_ONCE = 2048

QUESTIONS = "question_vectors CROSS JOIN messages USING (session_id, seq)"
ALL_QUESTIONS = f"SELECT session_id, seq, vector FROM {QUESTIONS} WHERE vector IS NOT NULL AND {VISIBLE}"
WITHIN_DATES = "created_at >= :start AND created_at < :end"
AS_STORED = "SELECT text, surface, sources FROM messages WHERE session_id = :session_id AND seq = :seq"
KEEP_QUESTION = """
    UPDATE question_vectors SET vector = :vector WHERE session_id = :session_id AND seq = (
        SELECT max(seq) FROM messages WHERE session_id = :session_id AND seq BETWEEN :first AND :last AND role = 'user'
    )
"""
KNOWN_PASSAGES = f"""
    SELECT passage_vectors.digest, vector FROM passage_vectors CROSS JOIN messages USING (session_id, seq)
    WHERE passage_vectors.digest IN (SELECT value FROM json_each(:digests)) AND {VISIBLE}
"""
KEEP_PASSAGE = """
    INSERT OR IGNORE INTO passage_vectors SELECT session_id, seq, ?, ? FROM messages WHERE session_id = ? AND seq = ?
"""


def similar_questions(
    tx: HomeTransaction, meaning: "Meaning", least: float, start: float, end: float
) -> Iterator[tuple[MessageKey, float]]:
    """Yields the person's messages of a period that are at least so similar, the most similar first.

    One with a hidden name is passed over, since its vector was made with the name in it.
    """
    db, similar = tx.unrestricted, list[tuple[float, int, MessageKey]]()
    if VECTORS.model(db) != meaning.model:
        return
    cursor = db.execute(f"{ALL_QUESTIONS} AND {WITHIN_DATES} ORDER BY id", start=start, end=end, **tx.viewer)
    while rows := cursor.fetchmany(COMPARED_AT_ONCE):
        for row, similarity in zip(rows, meaning.similarities([row[2] for row in rows]), strict=True):
            # Its last digits depend on its place among the rows, and twins have to tie so that the newer wins.
            if (similarity := round(similarity, 3)) >= least:
                similar.append((similarity, len(similar), (row[0], row[1])))
    for similarity, _, key in sorted(similar, reverse=True):
        if not _is_redacted(tx, key):
            yield key, similarity


def keep_question(tx: HomeTransaction, session_id: str, first: int, last: int, meaning: "Meaning") -> None:
    """Gives the last of the person's messages in an exchange the vector that its turn searched by."""
    db = tx.unrestricted
    if (model := VECTORS.model(db)) is None:  # The indexer has had no reason to come here yet.
        VECTORS.change_model(db, model := meaning.model)
    if model == meaning.model:
        db.execute(KEEP_QUESTION, session_id=session_id, first=first, last=last, vector=meaning.vector)


def known_passages(tx: HomeTransaction, digests: Iterable[str]) -> dict[str, bytes]:
    return dict(map(tuple, tx.unrestricted.rows(KNOWN_PASSAGES, digests=as_json(digests), **tx.viewer)))


def keep_passages(tx: HomeTransaction, holder: MessageKey, vectors: Mapping[str, bytes]) -> None:
    """Keeps vectors by their digests, unless the message that holds their document has gone meanwhile."""
    tx.unrestricted.connection.executemany(KEEP_PASSAGE, [(*pair, *holder) for pair in vectors.items()])


def _is_redacted(tx: HomeTransaction, key: MessageKey) -> bool:
    if not tx.redactor:
        return False
    ((text, surface, sources),) = tx.unrestricted.rows(AS_STORED, session_id=key[0], seq=key[1])
    return not tx.is_own_words(surface, sources) and tx.redactor.hides(text)


# For the indexer, which has the whole home


def waiting(tx: HomeTransaction, highest: Level, limit: int) -> dict[int, str]:
    query = f"SELECT id, text FROM {QUESTIONS} WHERE vector IS NULL AND label <= :highest ORDER BY id DESC LIMIT :limit"
    return dict(map(tuple, tx.unrestricted.rows(query, highest=highest, limit=limit)))


def texts(tx: HomeTransaction, ids: Iterable[int]) -> dict[int, str]:
    query = f"SELECT id, text FROM {QUESTIONS} WHERE id IN (SELECT value FROM json_each(:ids))"
    return dict(map(tuple, tx.unrestricted.rows(query, ids=as_json(ids))))


def fill(tx: Transaction, vectors: Mapping[int, bytes]) -> None:
    tx.connection.executemany("UPDATE question_vectors SET vector = ?2 WHERE id = ?1", vectors.items())


def drop_all(tx: Transaction, next_model: str) -> None:
    tx.execute("UPDATE question_vectors SET vector = NULL WHERE vector IS NOT NULL")
    tx.execute("DELETE FROM passage_vectors")
