"""One person's data as a whole: exporting it and erasing it. A person's own page calls these too."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from emma.app.services import Services
from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Refused, StorageError
from emma.features.conversations.erasure import erase_member
from emma.features.knowledge.proposals import erase_author, offered_by
from emma.features.knowledge.tables import Status
from emma.homes.export import Export, export_home, plain_row
from emma.homes.home import HomeFiles
from emma.homes.tables.conversations import StoredMessage
from emma.identity import people
from emma.identity.authority import Caller, Operator
from emma.identity.clearances import highest_clearance
from emma.identity.tables import Erasure, Principal
from emma.operator.archive.export import as_json, as_markdown


class SelfService:
    """Lets a person export and erase their own data, which reaches past their home, and nobody else's."""

    def __init__(self, services: Services, operator: Operator) -> None:
        self._services = services
        self._operator = operator

    async def sees_all(self, caller: Caller) -> bool:
        """Whether this is the person's most trusted surface."""
        return caller.clearance >= await self._services.directory.read(lambda tx: highest_clearance(tx, caller))

    async def export(self, caller: Caller, markdown: bool) -> str:
        services = self._services
        await services.system.write(lambda tx: audit.record(tx, caller.principal_id, "own.export"))
        elsewhere = await _kept_elsewhere(services, self._operator, caller.principal_id)
        if not await self.sees_all(caller):
            # An offer carries no label, and until it is published it may be as private as where it was made.
            offers = elsewhere["offered_for_sharing"]
            elsewhere["offered_for_sharing"] = [offer for offer in offers if offer["status"] == Status.PUBLISHED]
        return await _export(services.homes.of(caller), caller.name, elsewhere, markdown)

    async def erase(self, caller: Caller) -> None:
        """Refuses a lower surface: a borrowed phone must not destroy what it cannot even read."""
        if not await self.sees_all(caller):
            raise Refused("This sign-in sees only part of your data, so it cannot erase it all.")
        await erase(self._services, self._operator.acting_for(caller.principal_id), caller.principal_id)


async def export(services: Services, operator: Operator, name: str, markdown: bool = False) -> str:
    """The one operation that shows a person's content, so it is on record before anything is read."""

    def note(tx: Transaction) -> dict[str, Any]:
        person = dict(people.named(tx, name))
        audit.record(tx, operator.name, "people.export", principal=person["id"])
        return person

    person = await services.system.write(note)
    elsewhere = await _kept_elsewhere(services, operator, person["id"])
    return await _export(services.homes.whole(operator, person["id"]), person["name"], elsewhere, markdown)


async def _export(home: HomeFiles, name: str, elsewhere: Export, markdown: bool) -> str:
    everything = {"name": name, "id": home.state.owner, "exported_at": time.time()} | await export_home(home, elsewhere)
    return as_markdown(everything) if markdown else as_json(everything)


async def _kept_elsewhere(services: Services, operator: Operator, principal_id: str) -> Export:
    """Returns a person's accounts, their turns in groups, and what they offered for sharing."""
    bindings = await services.directory.read(lambda tx: people.bindings_of(tx, principal_id))
    in_groups, unreadable = [], []
    for group in services.homes.groups(operator):
        try:
            in_groups += await group.read(lambda tx: tx.find(StoredMessage, author=principal_id))
        except StorageError as error:  # One damaged group must not cost everyone their export.
            unreadable.append({"what": "A group's messages, which may hold some of yours", "why": error.message})
    found = {
        "accounts": [dict(row) for row in bindings],
        "group_messages": [plain_row(dict(row)) for row in in_groups],
    }
    found["offered_for_sharing"] = await offered_by(services.knowledge, principal_id)
    return found | ({"left_out": unreadable} if unreadable else {})


async def erase(services: Services, operator: Operator, name: str) -> None:
    """The person is gone with the first commit. What they leave behind is on record until it has gone too."""

    def begin(tx: Transaction) -> None:
        principal_id = people.named(tx, name).id
        tx.delete(Principal, id=principal_id)
        tx.insert(Erasure, principal_id=principal_id)
        audit.record(tx, operator.name, "people.erase", principal=principal_id)

    async with services.upkeep:
        await services.list_earlier_chats()  # Or the next to write in one of theirs would pass for its owner.
        await services.directory.change(begin, scrub=True)
        await finish_erasures(services, operator)


async def finish_erasures(services: Services, operator: Operator) -> None:
    """Run at every start as well, in case of a crash. Each step can be repeated, and none waits for one that fails."""
    fault: Exception | None = None
    for erasure in await services.system.read(lambda tx: tx.find(Erasure)):
        fault = await _purge(services, operator, erasure.principal_id) or fault
    if fault:
        raise StorageError(f"An erasure is unfinished, and is taken up again at the next start. {fault}")


async def _purge(services: Services, operator: Operator, principal_id: str) -> Exception | None:
    async def remove_public_links() -> None:
        try:
            await services.downloads.remove_all_of(operator, principal_id)
        except (StorageError, OSError):  # The home is damaged, or gone already.
            await services.downloads.remove_unclaimed(operator)

    steps: list[Callable[[], Awaitable[None]]] = [
        partial(services.channel_manager.store.erase, principal_id),
        partial(erase_author, services.knowledge, principal_id),
        *(partial(erase_member, group, services.worker, principal_id) for group in services.homes.groups(operator)),
        remove_public_links,
        partial(services.homes.remove, operator, principal_id),
    ]
    fault = None
    for step in steps:
        try:
            await step()
        except (StorageError, OSError) as error:
            fault = error
    if fault is None:
        await services.system.write(lambda tx: tx.delete(Erasure, principal_id=principal_id), scrub=True)
    return fault
