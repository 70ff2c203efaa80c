"""Past conversations."""

from typing import Any

from emma.features.conversations import browsing, sessions
from emma.homes.messages import branch
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.web.site import PAGE_SIZE, Feedback, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    session_id, query, offset = visit["id"], visit["q"].strip(), visit.offset

    def read(tx: HomeTransaction) -> dict[str, Any]:
        if session_id:
            sessions.require(tx, session_id)
            (overview,) = browsing.overviews(tx, 1, id=session_id)
            return {"overview": overview, "rows": branch(tx, session_id, PAGE_SIZE + 1, offset)}
        if query:
            return {"overview": None, "rows": browsing.search(tx, query, offset + PAGE_SIZE + 1)[offset:]}
        return {"overview": None, "rows": browsing.overviews(tx, PAGE_SIZE + 1, offset)}

    return await visit.services.homes.of(visit.who).state.read(read)


async def delete(visit: Visit[Caller]) -> Feedback:
    await visit.services.runs.delete_session(visit.services.homes.of(visit.who), visit["id"])
    return Feedback("The conversation is deleted.", to="conversations")


section = Section("conversations", "Conversations", page, delete=delete)
