"""Looking through past conversations, which happens on request alone: none is slipped into another's prompt."""

from dataclasses import dataclass

from emma.homes import messages
from emma.homes.tables.conversations import Session, StoredMessage, Title
from emma.homes.transaction import HomeTransaction
from emma.homes.typed_words import as_typed

PREVIEW_LENGTH = 80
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
        found.append(Overview(session, title, as_typed(tx, opening)[:PREVIEW_LENGTH] if opening else "", *counts))
    return found


def title_of(tx: HomeTransaction, session_id: str) -> str | None:
    where = "session_id = :session_id ORDER BY label DESC, rowid DESC LIMIT 1"
    return next((row.title for row in tx.select(Title, where, session_id=session_id)), None)
