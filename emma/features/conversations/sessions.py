"""Sessions as things to make, name, copy and delete."""

import time
from itertools import count

from emma.base.errors import Conflict, Invalid, NotFound
from emma.base.levels import Level
from emma.features.conversations.browsing import title_of
from emma.homes.home import Store
from emma.homes.messages import copy_session
from emma.homes.removal import remove_sessions
from emma.homes.tables.conversations import Session, Title
from emma.homes.tables.responses import StoredResponse
from emma.homes.transaction import HomeTransaction

MAX_TITLE_LENGTH = 100


def require(tx: HomeTransaction, session_id: str) -> Session:
    if session := tx.get(Session, id=session_id):
        return session
    raise NotFound("There is no such session.", code="session_not_found")


def create(
    tx: HomeTransaction, session_id: str, source: str, instructions: str | None, forked_from: str | None
) -> None:
    now = time.time()
    fields = {"source": source, "instructions": instructions, "forked_from": forked_from}
    if not tx.insert_new(Session, id=session_id, **fields, started_at=now, last_active=now):
        raise Conflict("You already have a session with that id.", code="session_exists")


def rename(tx: HomeTransaction, session_id: str, title: str | None) -> None:
    """Gives a session a title that no other of the person's has. A title that is hidden here stays as it is."""
    tx.delete(Title, session_id=session_id)
    if not (title := " ".join((title or "").split())):
        return
    if len(title) > MAX_TITLE_LENGTH:
        raise Invalid(f"A title can be at most {MAX_TITLE_LENGTH} characters long.", code="invalid_title")
    if _is_taken(tx, title):
        raise Invalid("Another of your sessions has that title.", code="invalid_title")
    tx.insert(Title, session_id=session_id, title=title)


def end(tx: HomeTransaction, session_id: str, reason: str | None) -> None:
    # The reason is meant for wherever the session is shown.
    tx.update(
        Session, {"id": session_id}, end_reason=reason, ended_at=time.time() if reason else None, label=Level.OPEN
    )


def fork(tx: HomeTransaction, session_id: str, copy_id: str, title: str | None) -> None:
    source = require(tx, session_id)
    end(tx, session_id, "branched")
    create(tx, copy_id, source.source, source.instructions, session_id)
    copy_session(tx, session_id, copy_id)
    if title is None and (old := title_of(tx, session_id)):
        numbered = (f"{old[: MAX_TITLE_LENGTH - 8]} #{number}" for number in count(2))
        title = next(free for free in numbered if not _is_taken(tx, free))
    rename(tx, copy_id, title)


async def remove(state: Store, responses: Store | None, session_ids: list[str]) -> None:
    """Deletes sessions. Responses go first: after a crash in between, their session can be deleted again."""
    if responses:
        await responses.write(lambda tx: [tx.delete(StoredResponse, session_id=id) for id in session_ids], scrub=True)
    await state.write(lambda tx: remove_sessions(tx, session_ids), scrub=True)


def _is_taken(tx: HomeTransaction, title: str) -> bool:
    return any(row.title == title for row in tx.find(Title, title=title))
