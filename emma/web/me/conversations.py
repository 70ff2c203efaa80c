"""Past conversations."""

from typing import Any

from emma.conversations import browsing, sessions
from emma.homes.clearance import HomeTransaction
from emma.identity.authority import Caller
from emma.memory.screen import screen_of
from emma.web.site import PAGE_SIZE, Notice, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    session_id, query, offset = visit["id"], visit["q"].strip(), visit.offset

    def read(tx: HomeTransaction) -> dict[str, Any]:
        screen = screen_of(tx)
        if session_id:
            sessions.require(tx, session_id)
            (session,) = browsing.sessions(tx, screen, 1, id=session_id)
            return {"session": session, "rows": browsing.messages(tx, screen, session_id, PAGE_SIZE + 1, offset)}
        if query:
            return {"session": None, "rows": browsing.search(tx, screen, query, offset + PAGE_SIZE + 1)[offset:]}
        return {"session": None, "rows": browsing.sessions(tx, screen, PAGE_SIZE + 1, offset)}

    return await visit.services.homes.of(visit.who).state.read(read)


async def delete(visit: Visit[Caller]) -> Notice:
    await sessions.delete(visit.services.homes.of(visit.who), visit["id"])
    return Notice("The conversation is deleted.", to="conversations")


section = Section("conversations", "Conversations", page, delete=delete)
