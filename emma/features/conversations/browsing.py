"""Looking through past conversations, which happens on request alone: none is slipped into another's prompt."""

from dataclasses import dataclass

from emma.homes import messages
from emma.homes.tables.conversations import Session, StoredMessage, Title
from emma.homes.transaction import HomeTransaction

PREVIEW_LENGTH = 80
SNIPPET_LENGTH = 300
MOST_QUERY_WORDS = 12
FILTERS = {
    "id": "id = :id",
    "source": "source = :source",
    "title": "id IN (SELECT session_id FROM titles WHERE title = :title)",
}


@dataclass(frozen=True)
class Overview:
    """A session, with what a listing shows of its messages."""

    session: Session
    title: str | None
    preview: str = ""
    message_count: int = 0
    replies: int = 0
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


def overviews(tx: HomeTransaction, limit: int, offset: int = 0, **wanted: str | None) -> list[Overview]:
    """Lists sessions, the most recently active first. `wanted` may hold an `id`, a `source` or a `title`."""
    given = {name: value for name, value in wanted.items() if value is not None}
    where = " AND ".join(FILTERS[name] for name in given) or "TRUE"
    page = f"{where} ORDER BY last_active DESC, rowid DESC LIMIT :limit OFFSET :offset"
    sessions = tx.select(Session, page, limit=limit, offset=offset, **given)
    totals, found = messages.totals(tx, [session.id for session in sessions]), []
    for session in sessions:
        title = title_of(tx, session.id)
        if "title" in given and title != given["title"]:
            continue  # Or asking for a title would show the hidden name in it.
        first_seq, *counts = totals.get(session.id, (0,))
        opening = tx.get(StoredMessage, session_id=session.id, seq=first_seq)
        found.append(Overview(session, title, opening.text[:PREVIEW_LENGTH] if opening else "", *counts))
    return found


def title_of(tx: HomeTransaction, session_id: str) -> str | None:
    where = "session_id = :session_id ORDER BY label DESC, rowid DESC LIMIT 1"
    return next((row.title for row in tx.select(Title, where, session_id=session_id)), None)


def search(tx: HomeTransaction, query: str, limit: int) -> list[tuple[StoredMessage, str]]:
    """Finds the messages that hold every word, newest first, each with the part around the match.

    This reads through the person's messages, since keeping an index would tax every turn for a rare request.
    """
    words = query.lower().replace("\0", " ").split()
    patterns = {f"word{n}": _anywhere(word[:100]) for n, word in enumerate(words[:MOST_QUERY_WORDS])}
    where = " AND ".join(f"text GLOB :{name}" for name in patterns) + " ORDER BY rowid DESC LIMIT :reach"

    def matching() -> list[StoredMessage]:
        reach = limit
        while True:
            rows = tx.select(StoredMessage, where, reach=reach, **patterns)
            # Matched again as they are shown, or searching for a hidden name would show where it stands.
            found = [row for row in rows if all(word in row.text.lower() for word in words)]
            if len(found) >= limit or len(rows) < reach:
                return found[:limit]
            reach *= 4

    def snippet(text: str) -> str:
        start = max(0, text.lower().find(words[0]) - SNIPPET_LENGTH // 3)
        return text[start : start + SNIPPET_LENGTH]

    return [(row, snippet(row.text)) for row in tx.choose(matching)] if words else []


def _anywhere(word: str) -> str:
    """A GLOB pattern that ignores case in any alphabet, which LIKE does only in ASCII."""

    def either(letter: str) -> str:
        capital = letter.upper()
        return f"[{letter}{capital}]" if (len(capital) == 1 and capital != letter) or letter in "*?[" else letter

    return f"*{''.join(map(either, word))}*"
