"""Stored responses. A response's object is in `response_store.db`; all of its text is in a session in `state.db`.

The two files cannot commit together. The messages are written first and removed first, so a crash in between
leaves either an exchange that was never acknowledged, or a response that can be deleted again.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import time

from emma.conversations.removal import remove_messages
from emma.conversations.threads import Place, Stored, screened, stored_message
from emma.db import Row
from emma.errors import Invalid, NotFound
from emma.homes.clearance import HomeTransaction
from emma.homes.home import Home
from emma.homes.tables.responses import StoredResponse
from emma.levels import Level
from emma.memory.screen import screen_of
from emma.upstream.messages import Message

OWN = "session_id = :session_id AND seq BETWEEN :first_seq AND :seq"


async def save(home: Home, response_id: str, body: bytes, label: Level, stored: Stored) -> None:
    where = {"session_id": stored.session_id, "first_seq": stored.first_seq, "seq": stored.seq}
    await home.responses.write(
        lambda tx: tx.insert(
            StoredResponse, id=response_id, **where, body=body, label=label, surface=tx.surface, created_at=time.time()
        )
    )


async def require(home: Home, response_id: str) -> Row:
    if response := await home.responses.read(lambda tx: tx.get(StoredResponse, id=response_id)):
        return response
    raise _missing()


async def place_after(home: Home | None, response_id: str) -> Place:
    query = "SELECT session_id, seq FROM responses WHERE id = :id"
    if home and (previous := await home.responses.read(lambda tx: tx.row(query, id=response_id))):
        return Place(previous["session_id"], after=previous["seq"])
    raise Invalid(
        "There is no such previous response.", code="previous_response_not_found", param="previous_response_id"
    )


async def messages_of(home: Home, response: Row) -> list[Message]:
    """Its input, and last its reply. A command has neither."""

    def read(tx: HomeTransaction) -> list[Message]:
        rows, screen = tx.rows(f"SELECT * FROM messages WHERE {OWN} ORDER BY seq", **_span(response)), screen_of(tx)
        if response["first_seq"] <= response["seq"] and not (rows and rows[-1]["seq"] == response["seq"]):
            raise _missing()  # Its reply has been raised above the clearance since.
        return [
            stored_message(row["role"], row["text"], row["extra"]).rewritten(screened(tx, screen, row["surface"]))
            for row in rows
        ]

    return await home.state.read(read)


async def delete(home: Home, response_id: str) -> None:
    """Later responses of the chain carry on without it."""
    response = await require(home, response_id)
    own = range(response["first_seq"], response["seq"] + 1)
    earlier = await home.state.write(lambda tx: remove_messages(tx, response["session_id"], own), scrub=True)

    def remove(tx: HomeTransaction) -> None:
        tx.delete(StoredResponse, id=response_id)
        if earlier:  # A command that followed it has no messages of its own, and pointed at its reply.
            repoint = f"UPDATE main.responses SET seq = :to, first_seq = :to + 1 WHERE {OWN}"
            tx.execute(repoint, to=earlier[max(earlier)], **_span(response))

    await home.responses.write(remove, scrub=True)


def _span(response: Row) -> dict[str, object]:
    return {name: response[name] for name in ("session_id", "first_seq", "seq")}


def _missing() -> NotFound:
    return NotFound("There is no such response.", code="response_not_found")
