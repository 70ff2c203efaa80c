"""One person's data as a whole: exporting it and erasing it. A person's own page calls these too."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import Refused, StorageError
from emma.base.worker import Worker
from emma.channels.manager import ChannelManager
from emma.features.conversations.erasure import erase_member
from emma.features.files.downloads import Downloads
from emma.features.knowledge.library import Knowledge
from emma.features.knowledge.proposals import erase_author, offered_by
from emma.features.knowledge.tables import Status
from emma.features.spaces.door import Spaces
from emma.features.spaces.views import written_by
from emma.homes.export import Export, export_home, plain_row
from emma.homes.home import HomeFiles
from emma.homes.homes import Homes
from emma.homes.tables.conversations import StoredMessage
from emma.homes.typed_words import all_as_typed
from emma.identity import people
from emma.identity.authority import Caller, Operator
from emma.identity.clearances import highest_clearance
from emma.identity.directory import Directory
from emma.identity.tables import Erasure, Principal
from emma.operator.archive.export import as_json, as_markdown


@dataclass(frozen=True)
class DataOperations:
    """Exports and erases one person's data."""

    system: Database
    directory: Directory
    homes: Homes
    worker: Worker
    knowledge: Knowledge
    spaces: Spaces
    downloads: Downloads
    channel_manager: ChannelManager
    upkeep: asyncio.Lock
    list_earlier_chats: Callable[[], Awaitable[None]]

    async def export(self, operator: Operator, name: str, markdown: bool = False) -> str:
        """Returns all of a person's data. No other operation shows content, so it is on record before it reads."""

        def note(tx: Transaction) -> dict[str, Any]:
            person = dict(people.named(tx, name))
            audit.record(tx, operator.name, "people.export", principal=person["id"])
            return person

        person = await self.system.write(note)
        elsewhere = await self.kept_elsewhere(operator, person["id"])
        return await _export(self.homes.whole(operator, person["id"]), person["name"], elsewhere, markdown)

    async def kept_elsewhere(self, operator: Operator, principal_id: str) -> Export:
        """Returns a person's accounts, their turns in groups, and what they put in spaces or offered for sharing."""
        bindings = await self.directory.read(lambda tx: people.bindings_of(tx, principal_id))
        in_groups, unreadable = [], []
        for group in self.homes.groups(operator):
            try:
                rows = await group.read(lambda tx: tx.find(StoredMessage, author=principal_id))
                in_groups += all_as_typed([dict(row) for row in rows])
            except StorageError as error:  # One damaged group must not cost everyone their export.
                unreadable.append({"what": "A group's messages, which may hold some of yours", "why": error.message})
        found = {
            "accounts": [dict(row) for row in bindings],
            "group_messages": [plain_row(row) for row in in_groups],
        }
        found["offered_for_sharing"] = await offered_by(self.knowledge, principal_id)
        found["written_in_spaces"], damaged = await written_by(self.spaces, principal_id)
        unreadable += [{"what": "A space, which may hold something of yours", "why": why} for why in damaged]
        return found | ({"left_out": unreadable} if unreadable else {})

    async def count_shared(self, operator: Operator, name: str) -> int:
        """Returns how many notes, documents and list items the others in a person's spaces lose by their erasure."""
        return await self.spaces.upkeep.count_shared_by(await self._id_of(name))

    async def erase(self, operator: Operator, name: str, keep_shared: bool = False) -> None:
        """Erases a person, who is gone with the first commit. What they leave is on record until it has gone too.

        With `keep_shared`, what they wrote in spaces stays, as by a former member.
        """

        def begin(tx: Transaction) -> None:
            principal_id = people.named(tx, name).id
            tx.delete(Principal, id=principal_id)
            tx.insert(Erasure, principal_id=principal_id)
            audit.record(tx, operator.name, "people.erase", principal=principal_id, **how)

        how = {"what": "keep-shared"} if keep_shared else {}
        async with self.upkeep:
            if keep_shared:  # First, since an erasure that a crash cuts off is finished without this choice.
                await self.spaces.upkeep.disown(await self._id_of(name))
            await self.list_earlier_chats()  # Or the next to write in one of theirs would pass for its owner.
            await self.directory.change(begin, scrub=True)
            await self.finish_erasures(operator)

    async def finish_erasures(self, operator: Operator) -> None:
        """Removes what erased people have left.

        It runs at every start too, in case of a crash. Each step can be repeated, and none waits for one that fails.
        """
        fault: Exception | None = None
        for erasure in await self.system.read(lambda tx: tx.find(Erasure)):
            fault = await self._purge(operator, erasure.principal_id) or fault
        if fault:
            raise StorageError(f"An erasure is unfinished, and is taken up again at the next start. {fault}")

    async def _id_of(self, name: str) -> str:
        return (await self.directory.read(lambda tx: people.named(tx, name))).id

    async def _purge(self, operator: Operator, principal_id: str) -> Exception | None:
        async def remove_public_links() -> None:
            try:
                await self.downloads.remove_all_of(operator, principal_id)
            except (StorageError, OSError):  # The home is damaged, or gone already.
                await self.downloads.remove_unclaimed(operator)

        steps: list[Callable[[], Awaitable[None]]] = [
            partial(self.channel_manager.store.erase, principal_id),
            partial(erase_author, self.knowledge, principal_id),
            partial(self.spaces.upkeep.erase_author, principal_id),
            *(partial(erase_member, group, self.worker, principal_id) for group in self.homes.groups(operator)),
            remove_public_links,
            partial(self.homes.remove, operator, principal_id),
        ]
        fault = None
        for step in steps:
            try:
                await step()
            except (StorageError, OSError) as error:
                fault = error
        if fault is None:
            await self.system.write(lambda tx: tx.delete(Erasure, principal_id=principal_id), scrub=True)
        return fault


async def _export(home: HomeFiles, name: str, elsewhere: Export, markdown: bool) -> str:
    everything = {"name": name, "id": home.state.owner, "exported_at": time.time()} | await export_home(home, elsewhere)
    return as_markdown(everything) if markdown else as_json(everything)


class SelfService:
    """Lets a person export and erase their own data, which reaches past their home, and nobody else's."""

    def __init__(self, data: DataOperations, operator: Operator) -> None:
        self._data = data
        self._operator = operator

    async def sees_all(self, caller: Caller) -> bool:
        """Returns whether this is the person's most trusted surface."""
        return caller.clearance >= await self._data.directory.read(lambda tx: highest_clearance(tx, caller))

    async def export(self, caller: Caller, markdown: bool) -> str:
        await self._data.system.write(lambda tx: audit.record(tx, caller.principal_id, "own.export"))
        elsewhere = await self._data.kept_elsewhere(self._operator, caller.principal_id)
        # A space that they have left, or that is above this surface, does not exist here. The operator's export has it.
        theirs = {space.id for space in await self._data.spaces.open_to(caller)}
        written = elsewhere["written_in_spaces"]
        elsewhere["written_in_spaces"] = [row for row in written if row["space_id"] in theirs or not row["space"]]
        if not await self.sees_all(caller):
            # An offer carries no label, and until it is published it may be as private as where it was made.
            offers = elsewhere["offered_for_sharing"]
            elsewhere["offered_for_sharing"] = [offer for offer in offers if offer["status"] == Status.PUBLISHED]
        return await _export(self._data.homes.of(caller), caller.name, elsewhere, markdown)

    async def erase(self, caller: Caller) -> None:
        """Erases the caller, but not from a lower surface: a borrowed phone must not destroy what it cannot read."""
        if not await self.sees_all(caller):
            raise Refused("This sign-in sees only part of your data, so it cannot erase it all.")
        await self._data.erase(self._operator.acting_for(caller.principal_id), caller.principal_id)
