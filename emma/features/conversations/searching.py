"""Searches past conversations by words, by meaning and by date. It happens on request alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from emma.features.ability import Context
from emma.features.conversations.threads import Stored
from emma.features.memory.indexer import Indexer
from emma.homes import message_vectors
from emma.homes.home import Home
from emma.homes.message_vectors import WITHIN_DATES
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.homes.typed_words import as_typed
from emma.models.embedding.embedder import Embedder
from emma.text.search.question import Question
from emma.text.search.terms import words_of
from emma.text.search.unindexed import evenly
from emma.text.search.vocabulary import STOP_WORDS

SNIPPET_LENGTH = 300
MOST_QUERY_WORDS, MOST_TELLING_WORDS, READ_FOR_A_WORD = 12, 6, 40
LEAST_SIMILARITY, NEAR_THE_BEST = 0.25, 0.2
ALL_WORDS = 0.45  # What a message with every telling word gains. One with fewer gains its share.
LONGEST_EXCHANGE = 40  # Messages, with the calls of a client's own tools and their answers
SPOKEN = "role IN ('user', 'assistant')"


class Period(NamedTuple):
    start: float = 0
    end: float = math.inf


class Exchange(NamedTuple):
    """Either may be hidden, or deleted."""

    question: StoredMessage | None
    answer: StoredMessage | None


ALWAYS = Period()


@dataclass(frozen=True)
class ConversationSearch:
    embedder: Embedder
    indexer: Indexer

    async def messages(self, home: Home, query: str, limit: int) -> list[tuple[StoredMessage, str]]:
        """Finds the messages that hold every word, newest first, then those of like meaning, each with a snippet."""
        question, words = await self._question(home, query), query.lower().replace("\0", " ").split()

        def find(tx: HomeTransaction) -> list[StoredMessage]:
            found = {_key(row): row for row in _holding(tx, words, limit)}
            for row, _ in _similar(tx, question, ALWAYS, limit):
                found.setdefault(_key(row), row)
            return list(found.values())[:limit]

        def read(tx: HomeTransaction) -> list[tuple[StoredMessage, str]]:
            return [(row, _snippet(as_typed(tx, row), words[0])) for row in tx.choose(lambda: find(tx))]

        return await home.state.read(read) if words else []

    async def exchanges(self, home: Home, query: str, period: Period, limit: int) -> list[Exchange]:
        """Finds questions with their answers, best first. With no query, it gives an even spread of the period."""
        question = await self._question(home, query)

        def find(tx: HomeTransaction) -> list[Exchange]:
            found: dict[object, Exchange] = {}

            def read() -> list[StoredMessage]:
                for row in _best(tx, question, period, limit) if query.strip() else _spread(tx, period, limit):
                    exchange = _exchange_of(tx, row)
                    found.setdefault(tuple(m and (m.created_at, m.text) for m in exchange), exchange)  # Once, if forked
                    if len(found) == limit:
                        break
                return [message for exchange in found.values() for message in exchange if message]

            tx.choose(read)
            return list(found.values())

        return await home.state.read(find)

    async def _question(self, home: Home, query: str) -> Question:
        question = await self.embedder.question(query, home.state.owner, home.sources.label)
        if question.meaning:
            await self.indexer.catch_up(home.state.owner)  # Forks, imports and small talk have no vectors yet.
        return question


def keep_meaning(context: Context, tx: HomeTransaction, stored: Stored) -> None:
    """Stores the vector that a turn searched by with its message, which then needs no embedding of its own."""
    if context.question.meaning and context.caller.is_direct and any(m.role == "user" for m in context.turn.said):
        message_vectors.keep_question(tx, stored.session_id, stored.first_seq, stored.seq, context.question.meaning)


def _best(tx: HomeTransaction, question: Question, period: Period, limit: int) -> list[StoredMessage]:
    """Ranks messages by their similarity and their share of the telling words. Only words find a reply."""
    rows, scores = {}, dict[tuple[str, int], float]()
    for row, similarity in _similar(tx, question, period, 2 * limit):
        rows[_key(row)], scores[_key(row)] = row, similarity
    words = [word.strip(".,;:!?\"'()") for word in question.words.lower().replace("\0", " ").split()]
    telling = [word for word in dict.fromkeys(words) if set(words_of(word)) - STOP_WORDS][:MOST_TELLING_WORDS] or words
    holders = {word: _holding(tx, [word], READ_FOR_A_WORD, period, SPOKEN) for word in telling[:MOST_TELLING_WORDS]}
    weights = {word: 1 / math.log(2 + len(found)) for word, found in holders.items() if found}
    whole = sum(weights.values()) + (len(holders) - len(weights)) * min(weights.values(), default=1) / 2
    for found in (*holders.values(), _holding(tx, telling, limit, period, SPOKEN) if len(weights) > 1 else ()):
        rows.update((_key(row), row) for row in found)
    for key, row in rows.items():
        text = row.text.lower()
        scores[key] = scores.get(key, 0) + ALL_WORDS * sum(w for word, w in weights.items() if word in text) / whole
    least = max(LEAST_SIMILARITY, max(scores.values(), default=0) / 3) if question.meaning else ALL_WORDS / 3
    best = sorted(rows, key=lambda key: (-scores[key], -rows[key].created_at))
    return [rows[key] for key in best if scores[key] >= least]


def _similar(
    tx: HomeTransaction, question: Question, period: Period, limit: int
) -> Iterator[tuple[StoredMessage, float]]:
    found = question.meaning and message_vectors.similar_questions(tx, question.meaning, LEAST_SIMILARITY, *period)
    best = list(islice(found or (), limit))
    for (session_id, seq), similarity in best:
        if similarity >= best[0][1] - NEAR_THE_BEST:
            yield from ((row, similarity) for row in tx.find(StoredMessage, session_id=session_id, seq=seq))


def _holding(
    tx: HomeTransaction, words: list[str], limit: int, period: Period = ALWAYS, among: str = "TRUE"
) -> list[StoredMessage]:
    """Returns the newest messages that hold every word.

    This reads through the person's messages, since keeping an index of words would tax every turn for a rare request.
    """
    patterns = {f"word{n}": _anywhere(word[:100]) for n, word in enumerate(words[:MOST_QUERY_WORDS])}
    where = " AND ".join([among, *(f"text GLOB :{name}" for name in patterns), WITHIN_DATES])
    reach = limit
    while True:
        values = {"reach": reach, **period._asdict(), **patterns}
        rows = tx.select(StoredMessage, f"{where} ORDER BY rowid DESC LIMIT :reach", **values)
        # Matched again as they are shown, or searching for a hidden name would show where it stands.
        found = [row for row in rows if all(word in row.text.lower() for word in words)]
        if len(found) >= limit or len(rows) < reach:
            return found[:limit]
        reach *= 4


def _spread(tx: HomeTransaction, period: Period, limit: int) -> Iterator[StoredMessage]:
    """Yields an even spread of what the person said in a period, or the latest when it has no start."""
    asked = f"SELECT session_id, seq FROM messages WHERE role = 'user' AND {WITHIN_DATES} ORDER BY rowid"
    keys = tx.rows(asked, **period._asdict())[0 if period.start else -limit :]
    for at in evenly(len(keys), limit):
        yield from tx.find(StoredMessage, **dict(keys[at]))


def _exchange_of(tx: HomeTransaction, row: StoredMessage) -> Exchange:
    question: StoredMessage | None = row
    for _ in range(LONGEST_EXCHANGE):
        if question and question.role != "user":
            question = tx.get(StoredMessage, session_id=row.session_id, seq=question.parent)
    if row.role != "user":
        return Exchange(question, row)
    # Of a question that was answered twice, the newer answer
    newest_child = "session_id = :session_id AND seq > :seq AND parent = :seq ORDER BY seq DESC LIMIT 1"
    answer = None
    for _ in range(LONGEST_EXCHANGE):
        following = tx.select(StoredMessage, newest_child, session_id=row.session_id, seq=row.seq)
        if not following or (answer and following[0].role == "user"):
            break
        (row,) = following
        answer = row if row.role == "assistant" and row.text else answer
    return Exchange(question, answer)


def _snippet(text: str, word: str) -> str:
    start = max(0, text.lower().find(word) - SNIPPET_LENGTH // 3)
    return text[start : start + SNIPPET_LENGTH]


def _key(row: StoredMessage) -> tuple[str, int]:
    return row.session_id, row.seq


def _anywhere(word: str) -> str:
    """Returns a GLOB pattern that ignores case in any alphabet, which LIKE does only in ASCII."""

    def either(letter: str) -> str:
        capital = letter.upper()
        return f"[{letter}{capital}]" if (len(capital) == 1 and capital != letter) or letter in "*?[" else letter

    return f"*{''.join(map(either, word))}*"
