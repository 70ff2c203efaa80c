"""Sessions as things to make, name, copy and delete."""

import json
import time
from itertools import count

from emma.db import Row
from emma.errors import Conflict, Invalid, NotFound
from emma.homes.clearance import HomeTransaction
from emma.homes.home import Home, Store
from emma.homes.tables.conversations import Session, StoredMessage, Summary, Title
from emma.levels import Level

MAX_TITLE_LENGTH = 100

OF_A_SESSION = ("messages", "summaries", "titles", "chats", "runs")


def require(tx: HomeTransaction, session_id: str) -> Row:
    if session := tx.get(Session, id=session_id):
        return session
    raise NotFound("There is no such session.", code="session_not_found")


def create(
    tx: HomeTransaction, session_id: str, source: str, label: Level, instructions: str | None, forked_from: str | None
) -> None:
    now = time.time()
    fields = {"source": source, "instructions": instructions, "forked_from": forked_from}
    if not tx.insert_new(
        Session, id=session_id, **fields, label=label, surface=tx.surface, started_at=now, last_active=now
    ):
        raise Conflict("You already have a session with that id.", code="session_exists")


def rename(tx: HomeTransaction, session_id: str, title: str | None, label: Level) -> None:
    """A title names one of the person's own sessions; what others call theirs does not matter."""
    tx.delete(Title, session_id=session_id)
    if not (title := " ".join((title or "").split())):
        return
    if len(title) > MAX_TITLE_LENGTH:
        raise Invalid(f"A title can be at most {MAX_TITLE_LENGTH} characters long.", code="invalid_title")
    if tx.get(Title, title=title):
        raise Invalid("Another of your sessions has that title.", code="invalid_title")
    tx.put(Title, session_id=session_id, title=title, label=label, surface=tx.surface)


def end(tx: HomeTransaction, session_id: str, reason: str | None) -> None:
    tx.update(Session, {"id": session_id}, end_reason=reason, ended_at=time.time() if reason else None)


def fork(tx: HomeTransaction, session_id: str, copy_id: str, title: str | None, label: Level) -> None:
    """Every message keeps its label, so a copy shows no surface more than the original did."""
    source = require(tx, session_id)
    create(tx, copy_id, source["source"], max(label, Level(source["label"])), source["instructions"], session_id)
    replaced = {"session_id": ":copy", "turn_key": "NULL"}
    for table in (StoredMessage, Summary):
        name, columns = table.__tablename__, ", ".join(table.model_fields)
        values = ", ".join(replaced.get(column, column) for column in table.model_fields)
        tx.execute(
            f"INSERT INTO main.{name} ({columns}) SELECT {values} FROM main.{name} WHERE session_id = :source",
            copy=copy_id,
            source=session_id,
        )
    if title is None and (old := tx.get(Title, session_id=session_id)):
        numbered = (f"{old['title'][: MAX_TITLE_LENGTH - 8]} #{number}" for number in count(2))
        title, label = next(free for free in numbered if not tx.get(Title, title=free)), max(label, Level(old["label"]))
    rename(tx, copy_id, title, label)
    end(tx, session_id, "branched")


async def delete(home: Home, session_id: str) -> None:
    await home.state.read(lambda tx: require(tx, session_id))
    await remove(home.state, home.responses, [session_id])


async def remove(state: Store, responses: Store | None, session_ids: list[str]) -> None:
    """Responses go first: after a crash in between, their session is still there to be deleted again."""

    def delete_from(tx: HomeTransaction, table: str, column: str = "session_id") -> None:
        among = "IN (SELECT value FROM json_each(:ids))"
        tx.execute(f"DELETE FROM main.{table} WHERE {column} {among}", ids=json.dumps(session_ids))

    def delete_sessions(tx: HomeTransaction) -> None:
        for table in OF_A_SESSION:
            delete_from(tx, table)
        delete_from(tx, "sessions", "id")

    if responses:
        await responses.write(lambda tx: delete_from(tx, "responses"), scrub=True)
    await state.write(delete_sessions, scrub=True)
