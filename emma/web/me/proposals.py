"""What waits for a person's word: things that the model would like to do, and things that it thinks it has learned."""

from typing import Any

from emma.assistant.abilities.proposals import pending
from emma.assistant.turn import Turn, whole
from emma.conversations.threads import screened
from emma.errors import NotFound
from emma.homes.clearance import HomeTransaction
from emma.identity.authority import Caller
from emma.memory.notes import PENDING, select
from emma.memory.screen import screen_of
from emma.upstream.messages import Message
from emma.web.me import memories
from emma.web.site import PAGE_SIZE, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    def read(tx: HomeTransaction) -> dict[str, Any]:
        screen = screen_of(tx)
        return {
            "proposals": [
                {**dict(row), "summary": screened(tx, screen, row["surface"])(row["summary"])} for row in pending(tx)
            ],
            "findings": select(tx, PENDING, screen, visit.offset + PAGE_SIZE + 1)[visit.offset :],
        }

    return await visit.services.homes.of(visit.who).state.read(read)


async def confirm(visit: Visit[Caller]) -> str:
    return await _command(visit, "confirm")


async def reject(visit: Visit[Caller]) -> str:
    return await _command(visit, "reject")


async def keep(visit: Visit[Caller]) -> str:
    return f"Kept as {(await memories.change(visit, pending=False)).label}."


async def _command(visit: Visit[Caller], name: str) -> str:
    """A button does exactly what the chat command does."""
    if not visit["id"].isalnum():
        raise NotFound("Nothing of yours is waiting under that id.")
    turn = Turn([Message("user", f"/{name} {visit['id']}")])
    return (await whole(visit.services.assistant.run(visit.who, turn))).text


section = Section("proposals", "Proposals", page, confirm=confirm, reject=reject, keep=keep, drop=memories.forget)
