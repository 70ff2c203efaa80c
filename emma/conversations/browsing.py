"""Looking through past conversations, which happens on request alone: none is slipped into another's prompt."""

from typing import Any

from emma.conversations.threads import Screen, screened, tip
from emma.homes.clearance import HomeTransaction

PREVIEW_LENGTH = 80
SNIPPET_LENGTH = 300
MOST_QUERY_WORDS = 12

SESSIONS = """
    WITH page AS MATERIALIZED (
        SELECT s.*, t.title, t.surface AS titled_on
        FROM sessions AS s LEFT JOIN titles AS t ON t.session_id = s.id
        WHERE {where} ORDER BY s.last_active DESC, s.rowid DESC LIMIT :limit OFFSET :offset
    )
    SELECT page.*, count(m.seq) AS message_count,
        coalesce(sum(m.role = 'assistant'), 0) AS replies,
        coalesce(sum(json_array_length(m.extra, '$.calls')), 0) AS calls,
        coalesce(sum(m.prompt_tokens), 0) AS prompt_tokens,
        coalesce(sum(m.completion_tokens), 0) AS completion_tokens,
        min(m.seq), m.text AS opening, m.surface AS opened_on
    FROM page LEFT JOIN messages AS m ON m.session_id = page.id
    GROUP BY page.id ORDER BY page.last_active DESC, page.rowid DESC
"""
FILTERS = {"id": "s.id = :id", "source": "s.source = :source", "title": "t.title = :title"}

BRANCH = """
    WITH RECURSIVE path(seq) AS (
        VALUES (:tip)
        UNION ALL
        SELECT m.parent FROM path JOIN main.messages AS m ON m.session_id = :session_id AND m.seq = path.seq
    )
    SELECT * FROM messages WHERE session_id = :session_id AND seq IN path ORDER BY seq LIMIT :limit OFFSET :offset
"""


def sessions(
    tx: HomeTransaction, screen: Screen, limit: int, offset: int = 0, **wanted: str | None
) -> list[dict[str, Any]]:
    """Most recently active first. `wanted` may hold an `id`, a `source` or a `title`."""
    given = {name: value for name, value in wanted.items() if value is not None}
    query = SESSIONS.format(where=" AND ".join(FILTERS[name] for name in given) or "TRUE")
    return [
        {
            **dict(row),
            "title": row["title"] and screened(tx, screen, row["titled_on"])(row["title"]),
            "preview": screened(tx, screen, row["opened_on"])(row["opening"] or "")[:PREVIEW_LENGTH],
        }
        for row in tx.rows(query, limit=limit, offset=offset, **given)
    ]


def messages(
    tx: HomeTransaction, screen: Screen, session_id: str, limit: int = -1, offset: int = 0
) -> list[dict[str, Any]]:
    """The branch that the conversation is on, oldest first."""
    rows = tx.rows(BRANCH, session_id=session_id, tip=tip(tx, session_id), limit=limit, offset=offset)
    return [{**dict(row), "text": screened(tx, screen, row["surface"])(row["text"])} for row in rows]


def search(tx: HomeTransaction, screen: Screen, query: str, limit: int) -> list[dict[str, Any]]:
    """Messages that hold every word, newest first.

    This reads through the person's messages, since keeping an index would tax every turn for a rare request.
    """
    words = query.lower().replace("\0", " ").split()
    if not words:
        return []
    patterns = {f"word{n}": _anywhere(word[:100]) for n, word in enumerate(words[:MOST_QUERY_WORDS])}
    conditions = " AND ".join(f"text GLOB :{name}" for name in patterns)
    found: list[dict[str, Any]] = []
    cursor = tx.execute(f"SELECT * FROM messages WHERE {conditions} ORDER BY rowid DESC", **patterns)
    for row in cursor:
        text = screened(tx, screen, row["surface"])(row["text"])
        # Matched again after screening, or searching for a hidden name would show where it stands.
        if all(word in text.lower() for word in words):
            start = max(0, text.lower().find(words[0]) - SNIPPET_LENGTH // 3)
            found.append({**dict(row), "text": text[start : start + SNIPPET_LENGTH]})
            if len(found) == limit:
                break
    cursor.close()
    return found


def _anywhere(word: str) -> str:
    """A GLOB pattern that ignores case in any alphabet, which LIKE does only in ASCII."""

    def either(letter: str) -> str:
        capital = letter.upper()
        return f"[{letter}{capital}]" if (len(capital) == 1 and capital != letter) or letter in "*?[" else letter

    return f"*{''.join(map(either, word))}*"
