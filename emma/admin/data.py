"""One person's data as a whole: exporting it and erasing it. A person's own page calls these too."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from emma.archive.export import as_json, as_markdown, export_home, plain_row
from emma.audit import log as audit
from emma.conversations.removal import remove_authors_messages
from emma.db import Transaction
from emma.errors import StorageError
from emma.homes.home import Store
from emma.homes.tables.conversations import StoredMessage
from emma.identity import people
from emma.identity.authority import Operator
from emma.identity.tables import Erasure, Principal
from emma.knowledge.proposals import erase_author, offered_by
from emma.services import Services


async def export(services: Services, operator: Operator, name: str, markdown: bool = False) -> str:
    """The one operation that shows a person's content, so it is on record before anything is read."""

    def note(tx: Transaction) -> dict[str, Any]:
        person = dict(people.named(tx, name))
        audit.record(tx, operator.name, "people.export", principal=person["id"])
        return person

    person = await services.system.write(note)
    everything = await export_home(services.homes.whole(operator, person["id"]), person["name"])
    everything |= await beyond_the_home(services, operator, person["id"])
    return as_markdown(everything) if markdown else as_json(everything)


async def beyond_the_home(services: Services, operator: Operator, principal_id: str) -> dict[str, Any]:
    """What is a person's but is kept elsewhere: their accounts, their turns in groups, and what they offered."""
    bindings = await services.directory.read(lambda tx: people.bindings_of(tx, principal_id))
    in_groups, unreadable = [], []
    for group in services.homes.groups(operator):
        try:
            in_groups += await group.read(lambda tx: tx.find(StoredMessage, author=principal_id))
        except StorageError as error:  # One damaged group must not cost everyone their export.
            unreadable.append({"what": "A group's messages, which may hold some of yours", "why": error.message})
    found = {"accounts": [dict(row) for row in bindings], "group_messages": [plain_row(row) for row in in_groups]}
    found["offered_for_sharing"] = await offered_by(services.knowledge, principal_id)
    return found | ({"left_out": unreadable} if unreadable else {})


async def erase(services: Services, operator: Operator, name: str) -> None:
    """The person is gone with the first commit. What they leave behind is on record until it has gone too."""

    def begin(tx: Transaction) -> None:
        principal_id = people.named(tx, name)["id"]
        tx.delete(Principal, id=principal_id)
        tx.insert(Erasure, principal_id=principal_id)
        audit.record(tx, operator.name, "people.erase", principal=principal_id)

    async with services.upkeep:
        await services.directory.change(begin, scrub=True)
        await finish_erasures(services, operator)


async def finish_erasures(services: Services, operator: Operator) -> None:
    """Run at every start as well, in case of a crash. Each step can be repeated, and none waits for one that fails."""
    fault: Exception | None = None
    for erasure in await services.system.read(lambda tx: tx.find(Erasure)):
        fault = await _purge(services, operator, erasure["principal_id"]) or fault
    if fault:
        raise StorageError(f"An erasure is unfinished, and is taken up again at the next start. {fault}")


async def _purge(services: Services, operator: Operator, principal_id: str) -> Exception | None:
    async def remove_public_links() -> None:
        try:
            await services.downloads.remove_all_of(operator, principal_id)
        except (StorageError, OSError):  # The home is damaged, or gone already.
            await services.downloads.remove_unclaimed(operator)

    async def leave(group: Store) -> None:
        await group.write(lambda tx: remove_authors_messages(tx, principal_id), scrub=True)

    steps: list[Callable[[], Awaitable[None]]] = [
        partial(services.switchboard.spool.erase, principal_id),
        partial(erase_author, services.knowledge, principal_id),
        *(partial(leave, group) for group in services.homes.groups(operator)),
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
