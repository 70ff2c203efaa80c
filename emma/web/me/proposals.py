"""What waits for a person's word: things that the model would like to do, and things that it thinks it has learned."""

from typing import Any

from emma.base.errors import NotFound
from emma.features.proposals import pending
from emma.features.turns import Turn, whole
from emma.homes.notes import PENDING, newest
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.messages import Message
from emma.web.me import memories
from emma.web.site import PAGE_SIZE, Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    def read(tx: HomeTransaction) -> dict[str, Any]:
        findings = newest(tx, PENDING, visit.offset + PAGE_SIZE + 1)[visit.offset :]
        return {"proposals": pending(tx), "findings": findings}

    return await visit.services.homes.of(visit.who).state.read(read)


async def confirm(visit: Visit[Caller]) -> str:
    return await _command(visit, "confirm")


async def reject(visit: Visit[Caller]) -> str:
    return await _command(visit, "reject")


async def keep(visit: Visit[Caller]) -> str:
    note = await visit.services.memory.change(visit.services.homes.of(visit.who), memories.chosen(visit), pending=False)
    return f"Kept as {note.label}."


async def _command(visit: Visit[Caller], name: str) -> str:
    """A button does exactly what the chat command does."""
    if not visit["id"].isalnum():
        raise NotFound("Nothing of yours is waiting under that id.")
    turn = Turn([Message("user", f"/{name} {visit['id']}")])
    return (await whole(visit.services.assistant.run(visit.who, turn))).text


section = Section("proposals", "Proposals", page, confirm=confirm, reject=reject, keep=keep, drop=memories.forget)
