"""What follows from a change to a space: in its readers' conversations, in its files, and when something falls due.

A space is marked as due before it changes, and put back only by a visit, so a crash leaves nothing half done for good.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.errors import NotFound, StorageError
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.due_homes import DueHomes
from emma.features.reminders.scheduler import ReminderDelivery
from emma.features.spaces import roster
from emma.features.spaces.announcing import Announcer, drop_announcements
from emma.features.spaces.contents import FORMER_MEMBER, Contents, Edit, Entry, source_name
from emma.features.spaces.store import SpaceStore
from emma.features.spaces.tables import SPACE, SpaceReader, SpaceRole, SpaceSetting, SpaceTie, StoredSpace, Withdrawal
from emma.homes.following import raise_derived, remove_restatements
from emma.homes.home import Store
from emma.homes.homes import Homes
from emma.homes.sources import NoteRef
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Operator
from emma.identity.directory import Directory

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY = 60
NO_SUCH_SPACE = Phrase("You have no such space here. /spaces shows yours.")


class SpaceUpkeep(DueHomes):
    what = "changes"
    due = "SELECT id FROM spaces WHERE due_at <= :now LIMIT 200"
    quiet = "SELECT 0, min(due_at) FROM spaces"

    def __init__(
        self,
        system: Database,
        directory: Directory,
        homes: Homes,
        store: SpaceStore,
        announcer: Announcer,
        operator: Operator,
    ) -> None:
        super().__init__(system)
        self._directory = directory
        self._homes = homes
        self._store = store
        self._announcer = announcer
        self._operator = operator

    async def run(self, delivery: ReminderDelivery) -> None:
        self._announcer.delivery = delivery
        await self.keep_visiting(self._visit)

    async def create(self, space_id: str, admit: Work[object], **columns: Any) -> None:
        """Makes a space, unless it exists. It is closed until its file is there and `admit` has committed."""
        usual = {"name": "", "label": Level.OPEN, "followers_role": SpaceRole.MEMBER, "created_at": time.time()}

        def begin(tx: Transaction) -> bool:
            tx.insert_new(StoredSpace, id=space_id, **usual, is_closed=True, due_at=0)
            return tx.find(StoredSpace, id=space_id)[0].is_closed

        def finish(tx: Transaction) -> None:
            admit(tx)
            tx.update(StoredSpace, {"id": space_id}, **columns, is_closed=False, due_at=None)

        async with self.lock(space_id):
            if await self._system.write(begin):
                try:
                    await self._store.remove(space_id)
                    await self._store.files.create(space_id, SPACE)
                    await self._directory.change(finish)
                except BaseException:
                    await asyncio.shield(self._visit_now(space_id))  # Which removes what there is of it
                    raise

    async def rearrange(self, space_id: str, work: Work[T]) -> T:
        """Changes who is in a space, or its label. It holds at once, and what follows is done when this returns."""

        def change(tx: Transaction) -> T:
            if not tx.get(StoredSpace, id=space_id, is_closed=False):
                raise NotFound(NO_SUCH_SPACE)
            result = work(tx)
            roster.mend(tx, space_id)
            return result

        async with self.lock(space_id):
            result = await self._directory.change(change, scrub=True)
            await self._visit_now(space_id)
        return result

    @asynccontextmanager
    async def following_up(self, space_id: str) -> AsyncIterator[None]:
        """Surrounds a write that withdraws something, or that has to be announced."""
        async with self.lock(space_id):
            await self._write_and_wake(lambda tx: tx.update(StoredSpace, {"id": space_id}, due_at=0))
            yield
            await self._visit_now(space_id)

    async def count_shared_by(self, principal_id: str) -> int:
        """Returns how many notes, documents and list items of a person's the others in their spaces would lose."""
        count = 0
        for space_id in await self._shared_with_others(principal_id):
            with suppress(StorageError):
                theirs = _kept_by(principal_id, await self._store.contents(space_id))
                count += sum(entry.kind != "passage" for entry in theirs)
        return count

    async def disown(self, principal_id: str) -> None:
        """Takes a person's name off their notes, documents and list items, so that erasing them leaves these."""

        def nobodys(contents: Contents) -> Edit:
            return Edit(changed=[replace(entry, author=FORMER_MEMBER) for entry in _kept_by(principal_id, contents)])

        for space_id in await self._shared_with_others(principal_id):
            await self._store.change(space_id, nobodys)

    async def _shared_with_others(self, principal_id: str) -> list[str]:
        """Returns the spaces in which someone else reads what a person writes. A group chat's own has no members."""

        def read(tx: Transaction) -> list[str]:
            spaces = tx.find(StoredSpace, is_closed=False)
            return [row.id for row in spaces if any(each.id != principal_id for each in roster.fellows(tx, row.id))]

        return await self._system.read(read)

    async def erase_author(self, principal_id: str) -> None:
        """Removes all that an erased person put in any space, and all that was meant for them alone."""

        def without_theirs(contents: Contents) -> Edit:
            theirs = [
                entry
                for entry in contents.entries.values()
                if principal_id in (entry.author, entry.ringing and entry.ringing.recipient)
            ]
            return Edit(dropped=theirs, withdraws=True)

        await self._system.write(lambda tx: tx.delete(SpaceReader, reader=principal_id))
        fault = None
        for space in await self._system.read(lambda tx: tx.find(StoredSpace, is_closed=False)):
            try:
                async with self.following_up(space.id):
                    await self._store.change(space.id, without_theirs)
                    await self._store.change_settings(space.id, lambda tx: tx.delete(SpaceSetting, author=principal_id))
            except StorageError as error:
                fault = error
            with suppress(NotFound):
                await self.rearrange(space.id, lambda tx: None)
        if fault:
            raise fault

    async def _visit_now(self, space_id: str) -> None:
        try:
            await self._visit(space_id)
        except (StorageError, OSError) as error:  # It may lie in another's home, of which the caller learns nothing.
            log.error("The changes of space %s have to wait: %s", space_id, error)
            await self._postpone(space_id)

    async def _visit(self, space_id: str) -> None:
        if (space := await self._system.read(lambda tx: tx.get(StoredSpace, id=space_id))) is None:
            return
        if space.is_closed:
            with suppress(StorageError):  # A damaged space has to be erasable.
                await self._follow(space)
            await self._store.remove(space_id)
            await self._system.write(lambda tx: tx.delete(StoredSpace, id=space_id), scrub=True)
            return
        due_at = await self._announcer.announce_due(space)
        await self._follow(space)
        await self._write_and_wake(lambda tx: tx.update(StoredSpace, {"id": space_id}, due_at=due_at))

    async def _postpone(self, space_id: str) -> None:
        await self._write_and_wake(lambda tx: tx.update(StoredSpace, {"id": space_id}, due_at=time.time() + RETRY))

    async def _follow(self, space: StoredSpace) -> None:
        """Takes what has been removed out of every reader's conversations, and everything out of a former reader's."""
        readers, audience = await self._system.read(partial(_readers_and_audience, space=space))
        rows = await self._store.read(space.id, lambda tx: tx.find(Withdrawal))
        withdrawn: dict[NoteRef, str] = {source_name(space.id, row.id): row.text for row in rows}
        behind = [row for row in readers if withdrawn or row.reader not in audience or row.label < space.label]
        entries = (await self._store.contents(space.id)).entries.values() if behind else ()
        everything = withdrawn | {source_name(space.id, entry.id): entry.text for entry in entries}
        stores, fault = self._stores() if behind else None, None
        for row in behind:
            assert stores
            stays = row.reader in audience
            follow = partial(_follow_in, withdrawn if stays else everything, everything, row, space, stays)
            try:
                await stores(row.reader).write(follow, scrub=True)
                await self._system.write(partial(_settle, row, space, stays))
            except StorageError as error:  # One damaged home holds up no other.
                fault = error
        if fault:
            raise fault
        if withdrawn:
            await self._store.write(space.id, lambda tx: tx.execute("DELETE FROM withdrawals").close(), scrub=True)

    def _stores(self) -> Callable[[str], Store]:
        groups = {store.owner: store for store in self._homes.groups(self._operator)}
        return lambda reader: groups.get(reader) or self._homes.whole(self._operator, reader).state


def _kept_by(principal_id: str, contents: Contents) -> list[Entry]:
    return [entry for entry in contents.of_kind("note", "item", "document", "passage") if entry.author == principal_id]


def _readers_and_audience(tx: Transaction, space: StoredSpace) -> tuple[list[SpaceReader], set[str]]:
    readers = tx.find(SpaceReader, space_id=space.id)
    audience = {fellow.id for fellow in roster.fellows(tx, space.id)}
    audience.update(tie.group_id for tie in tx.find(SpaceTie, space_id=space.id))
    audience.update(row.reader for row in readers if roster.own_space_of(row.reader) == space.id)
    return readers, set() if space.is_closed else audience


def _follow_in(
    gone: Mapping[NoteRef, str],
    everything: Mapping[NoteRef, str],
    reader: SpaceReader,
    space: StoredSpace,
    stays: bool,
    tx: HomeTransaction,
) -> None:
    drop_announcements(tx, space.id, gone.keys() if stays else None)
    if gone:
        remove_restatements(tx, gone)
    if reader.label < space.label:
        raise_derived(tx, set(everything), Level(reader.label), Level(space.label))


def _settle(reader: SpaceReader, space: StoredSpace, stays: bool, tx: Transaction) -> None:
    where = {"reader": reader.reader, "space_id": space.id}
    if stays:
        tx.update(SpaceReader, where, label=space.label)
    else:
        tx.delete(SpaceReader, **where)
