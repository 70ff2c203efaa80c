"""Stored responses. A response's object is in `response_store.db`; all of its text is in a session in `state.db`.

The two files cannot commit together. The messages are written first and removed first, so a crash in between
leaves either an exchange that was never acknowledged, or a response that can be deleted again.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import time

from emma.base.errors import Invalid, NotFound
from emma.features.conversations.threads import Place, Stored
from emma.homes.home import Home
from emma.homes.removal import remove_messages
from emma.homes.tables.conversations import StoredMessage
from emma.homes.tables.responses import StoredResponse
from emma.homes.transaction import HomeTransaction
from emma.homes.typed_words import all_as_typed
from emma.models.messages import Message, stored_message


async def save(home: Home, response_id: str, body: bytes, stored: Stored) -> None:
    where = {"session_id": stored.session_id, "first_seq": stored.first_seq, "seq": stored.seq}
    await home.responses.write(
        lambda tx: tx.insert(StoredResponse, id=response_id, **where, body=body, created_at=time.time())
    )


async def require(home: Home, response_id: str) -> StoredResponse:
    if response := await home.responses.read(lambda tx: tx.get(StoredResponse, id=response_id)):
        return response
    raise _missing()


async def place_after(home: Home | None, response_id: str) -> Place:
    if home and (previous := await home.responses.read(lambda tx: tx.get(StoredResponse, id=response_id))):
        return Place(previous.session_id, after=previous.seq)
    raise Invalid(
        "There is no such previous response.", code="previous_response_not_found", param="previous_response_id"
    )


async def messages_of(home: Home, response: StoredResponse) -> list[Message]:
    """Returns a response's input, and last its reply. A command has neither."""
    own = "session_id = :session_id AND seq BETWEEN :first AND :last ORDER BY seq"
    span = {"session_id": response.session_id, "first": response.first_seq, "last": response.seq}
    rows = await home.state.read(lambda tx: tx.select(StoredMessage, own, **span))
    if response.first_seq <= response.seq and not (rows and rows[-1].seq == response.seq):
        raise _missing()  # Its reply has been raised above the clearance since.
    return [stored_message(row["role"], row["text"], row["extra"]) for row in all_as_typed([dict(row) for row in rows])]


async def delete(home: Home, response_id: str) -> None:
    """Deletes a response. Later ones of the chain carry on without it."""
    response = await require(home, response_id)
    own = range(response.first_seq, response.seq + 1)
    earlier = await home.state.write(lambda tx: remove_messages(tx, response.session_id, own), scrub=True)

    def remove(tx: HomeTransaction) -> None:
        tx.delete(StoredResponse, id=response_id)
        # A command that followed it has no messages of its own, and pointed at its reply.
        if (before := earlier.get(response.seq)) is not None:
            pointing = {"session_id": response.session_id, "seq": response.seq}
            tx.update(StoredResponse, pointing, seq=before, first_seq=before + 1)

    await home.responses.write(remove, scrub=True)


def _missing() -> NotFound:
    return NotFound("There is no such response.", code="response_not_found")
