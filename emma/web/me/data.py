"""Taking everything away, and leaving."""

from collections.abc import Callable
from typing import Any

from fastapi import Response

from emma.admin import data
from emma.archive.export import as_json, as_markdown, export_home
from emma.audit import log as audit
from emma.db import Transaction
from emma.errors import Invalid, Refused
from emma.identity import people
from emma.identity.authority import Caller, Operator
from emma.levels import Level
from emma.memory.screen import screen_of
from emma.web.files import attachment_headers
from emma.web.me.access import clearance_of
from emma.web.rendering import message_page
from emma.web.site import Section, Visit

ERASE_WORD = "erase"


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    return {"may_erase": await _may_erase(visit), "word": ERASE_WORD}


async def export(visit: Visit[Caller]) -> Response:
    services, caller = visit.services, visit.who
    home = services.homes.of(caller)
    await services.system.write(lambda tx: audit.record(tx, caller.principal_id, "own.export"))
    everything = await export_home(home, caller.name)
    if caller.clearance < Level.SENSITIVE and (screen := await home.state.read(screen_of)):
        everything = _screened(everything, screen)
    everything |= await data.beyond_the_home(services, _for_themselves(caller), caller.principal_id)
    filename, write = ("emma.md", as_markdown) if visit["format"] == "markdown" else ("emma.json", as_json)
    return Response(write(everything), headers=attachment_headers(filename))


async def erase(visit: Visit[Caller]) -> Response:
    if not await _may_erase(visit):
        raise Refused("This sign-in sees only part of your data, so it cannot erase it all.")
    if visit["word"].strip().lower() != ERASE_WORD:
        raise Invalid(f"Nothing was erased. Type “{ERASE_WORD}” to confirm.")
    await data.erase(visit.services, _for_themselves(visit.who), visit.who.principal_id)
    return message_page(visit.request, "You are erased", "Emma no longer knows you. Take care.", 200)


async def _may_erase(visit: Visit[Caller]) -> bool:
    """Only from the person's most trusted surface: a borrowed phone must not destroy what it cannot even read."""
    principal_id = visit.who.principal_id

    def highest(tx: Transaction) -> Level:
        ways_in = (*people.bindings_of(tx, principal_id), *people.keys_of(tx, principal_id))
        return max((clearance_of(tx, way) for way in ways_in if way["principal_id"]), default=Level.OPEN)

    return visit.who.clearance >= await visit.services.directory.read(highest)


def _for_themselves(caller: Caller) -> Operator:
    """Used with the caller's own id alone. The audit log then names them as the one who acted."""
    return Operator(caller.principal_id)


def _screened(value: Any, screen: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _screened(item, screen) for name, item in value.items()}
    if isinstance(value, list):
        return [_screened(item, screen) for item in value]
    return screen(value) if isinstance(value, str) else value


section = Section("data", "Your data", page, export=export, erase=erase)
