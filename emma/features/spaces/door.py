"""The only way into a space. To anyone who is not in it, and on a surface below its label, it does not exist.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from emma.base.db import Transaction
from emma.base.errors import NotFound, Refused
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.features.ability import Context
from emma.features.spaces import roster
from emma.features.spaces.contents import OPERATOR, Contents, Edit, Entry, EntryKind, source_name
from emma.features.spaces.roster import Fellow, Seat
from emma.features.spaces.store import Plan, SpaceStore
from emma.features.spaces.tables import SpaceReader, SpaceRole, SpaceSetting, StoredSpace
from emma.features.spaces.upkeep import NO_SUCH_SPACE, SpaceUpkeep
from emma.homes.sources import Sources
from emma.homes.space_files import group_id_of
from emma.identity.authority import Caller, Operator
from emma.identity.directory import Directory
from emma.identity.people import folded
from emma.text.scanner import Scanner
from emma.text.scanner.jobs import TextJobs

THIS_CHAT = Phrase("this chat")


@dataclass
class _Known:
    """What has been looked up since the directory last changed."""

    changes: int
    seats: dict[tuple[str, str | None], Sequence[Seat]] = field(default_factory=dict)  # By person and group
    fellows: dict[str, dict[str, Fellow]] = field(default_factory=dict)
    readers: set[tuple[str, str]] = field(default_factory=set)  # Those that are on record
    lost: dict[str, set[str]] = field(default_factory=dict)  # By reader: spaces that they have read and no longer have


class Spaces:
    def __init__(
        self, directory: Directory, store: SpaceStore, upkeep: SpaceUpkeep, scanner: Scanner, worker: Worker
    ) -> None:
        self.directory = directory
        self.store = store
        self.upkeep = upkeep
        self.jobs_of = partial(TextJobs, scanner, worker)
        self._known = _Known(directory.changes)

    async def of(self, context: Context) -> list["Space"]:
        """Returns the spaces that a turn may use. What it reads in them goes into its sources."""
        return await self.open_to(context.caller, context.sources, context.ceiling, context.turn.speaker)

    async def open_to(
        self, caller: Caller, sources: Sources | None = None, for_model: Level = Level.SENSITIVE, shown_as: str = ""
    ) -> list["Space"]:
        """Returns a person's spaces or, in a group, that group's own and any that is tied to it."""
        seats = await self.seats(caller)
        # A change of role, unlike leaving, names no space. What it has left behind goes before anything is read.
        for space_id in self._known.lost.pop(group_id_of(caller) or caller.principal_id, ()):
            async with self.upkeep.following_up(space_id):
                pass
        if not seats:
            return []
        clearance, sources = min(caller.clearance, for_model), sources or Sources()
        return [Space(self, seat, caller, sources, for_model, shown_as) for seat in seats if seat.label <= clearance]

    async def named(self, caller: Caller, name: str) -> "Space":
        return space_called(await self.open_to(caller), name)

    def for_operator(self, operator: Operator, stored: StoredSpace) -> "Space":
        seat = Seat(stored.id, stored.name, Level(stored.label), SpaceRole.OWNER)
        return Space(self, seat, operator, Sources(), Level.SENSITIVE, "")

    async def seats(self, caller: Caller) -> Sequence[Seat]:
        """Returns a caller's seats at every label."""
        group_id, known = group_id_of(caller), self._up_to_date()
        if not (caller.is_direct or group_id):
            return ()
        if (seats := known.seats.get((caller.principal_id, group_id))) is None:
            seats, lost = await self.directory.read(partial(_look_up, caller.principal_id, group_id))
            if lost:
                known.lost[group_id or caller.principal_id] = lost
            for seat in seats:
                if seat.is_stored:
                    self.store.notice(seat.id, seat.label)
            known.seats[caller.principal_id, group_id] = seats
        return seats

    async def fellows(self, space_id: str) -> dict[str, Fellow]:
        known = self._up_to_date()
        if space_id not in known.fellows:
            found = await self.directory.read(lambda tx: roster.fellows(tx, space_id))
            known.fellows[space_id] = {fellow.id: fellow for fellow in found}
        return known.fellows[space_id]

    async def record_reader(self, caller: Caller, seat: Seat) -> None:
        known, reader = self._up_to_date(), group_id_of(caller) or caller.principal_id
        record = """
            INSERT INTO space_readers (reader, space_id, label) SELECT :reader, id, :label FROM spaces WHERE id = :id
            ON CONFLICT DO UPDATE SET label = :label WHERE label > :label
        """
        if (reader, seat.id) not in known.readers:
            await self.directory.note(lambda tx: tx.rows(record, reader=reader, id=seat.id, label=seat.label))
            known.readers.add((reader, seat.id))

    def _up_to_date(self) -> _Known:
        """Starts afresh after a change, so that a lookup which began before it fills only the old record."""
        if self._known.changes != self.directory.changes:
            self._known = _Known(self.directory.changes)
        return self._known


@dataclass(slots=True)
class Space:
    """One space, as one caller may use it for the length of a request."""

    _spaces: Spaces
    seat: Seat
    _user: Caller | Operator
    _sources: Sources
    _for_model: Level
    _shown_as: str

    @property
    def id(self) -> str:
        return self.seat.id

    @property
    def name(self) -> str:
        """Empty for a group chat's own."""
        return self.seat.name

    @property
    def title(self) -> str | Phrase:
        return self.seat.name or THIS_CHAT

    @property
    def author(self) -> str:
        return self._user.principal_id if isinstance(self._user, Caller) else OPERATOR

    @property
    def may_write(self) -> bool:
        return self.seat.role != SpaceRole.READER

    @property
    def jobs(self) -> TextJobs:
        return self._spaces.jobs_of(self.author or "operator")

    async def fellows(self) -> dict[str, Fellow]:
        return await self._spaces.fellows(self.id)

    async def contents(self) -> Contents:
        """Returns everything, to choose from. Whatever is then shown has to pass through `read`."""
        return await self._spaces.store.contents(self.id) if self.seat.is_stored else Contents(self.id)

    async def read(self, entries: Iterable[Entry]) -> list[Entry]:
        """Returns those of some entries that may be shown, and adds them to the request's sources."""
        shown, sources, reader = [entry for entry in entries if self.shows(entry)], self._sources, self.author
        for entry in shown:
            sources.notes[source_name(self.id, entry.id)] = entry.text
            sources.raise_to(max(self.seat.label, entry.label))
            sources.exposed |= entry.is_steered or entry.author not in (reader, OPERATOR)
        if shown and isinstance(self._user, Caller):
            sources.spaces.add(self.id)
            await self._spaces.record_reader(self._user, self.seat)
        return shown

    def shows(self, entry: Entry) -> bool:
        recipient = entry.ringing.recipient if entry.ringing else ""
        is_anothers = recipient and self.author not in (recipient, entry.author)
        return entry.label <= self._for_model and not is_anothers

    def new_entry(self, id: str, kind: EntryKind, text: str, **fields: Any) -> Entry:
        shown_as = "" if self.name else self._shown_as
        return Entry(id, kind, text, self.author, time.time(), shown_as=shown_as, **fields)

    async def change(self, plan: Plan, *, follows_up: bool = False, as_reader: bool = False) -> Edit:
        """Edits the space. `follows_up` is for an edit that withdraws or announces something."""
        spaces, guard = self._spaces, partial(self.require, SpaceRole.READER if as_reader else SpaceRole.MEMBER)
        await guard()
        if not self.seat.is_stored:
            await spaces.upkeep.create(self.id, lambda tx: None)
            await guard()
        async with spaces.upkeep.following_up(self.id) if follows_up else nullcontext():
            edit = await spaces.store.change(self.id, plan, guard)
        embedder = spaces.store.embedder
        is_embedded = embedder.is_on and self.seat.label <= embedder.clearance and any(n.terms for n in edit.added)
        if is_embedded and await spaces.store.index_batch(self.id, background=False):
            spaces.store.notice(self.id, self.seat.label)
        return edit

    async def require(self, least: SpaceRole) -> None:
        """Looks the caller's seat up again, and raises unless it still allows this much."""
        if isinstance(user := self._user, Caller):
            seat = next((seat for seat in await self._spaces.seats(user) if seat.id == self.id), None)
            if seat is None or seat.label > user.clearance:
                raise NotFound(NO_SUCH_SPACE)
            self.seat = seat
        if least == SpaceRole.OWNER and self.seat.role != least:
            raise Refused(Phrase("Only an owner of {space} can do that.", space=self.title))
        if least == SpaceRole.MEMBER and not self.may_write:
            raise Refused(Phrase("You can read {space}, but not change it.", space=self.title))

    async def setting(self, name: str) -> str | None:
        """Returns something that a feature keeps for the space. It is for that feature's code, never a reader."""
        return (await self.contents()).settings.get(name)

    async def keep_setting(self, name: str, value: str | None) -> None:
        """Keeps or, with None, drops a setting. It takes an owner, and goes if they are erased."""
        work: Callable[[Transaction], object] = (
            (lambda tx: tx.delete(SpaceSetting, name=name))
            if value is None
            else (lambda tx: tx.put(SpaceSetting, name=name, value=value, author=self.author))
        )
        await self._spaces.store.change_settings(self.id, work, partial(self.require, SpaceRole.OWNER))


def space_called(spaces: Sequence[Space], name: str) -> Space:
    for space in spaces:
        if space.name and folded(space.name) == folded(name):
            return space
    raise NotFound(NO_SUCH_SPACE)


def space_with_id(spaces: Sequence[Space], space_id: str) -> Space:
    for space in spaces:
        if space.id == space_id:
            return space
    raise NotFound(NO_SUCH_SPACE)


def _look_up(principal_id: str, group_id: str | None, tx: Transaction) -> tuple[Sequence[Seat], set[str]]:
    seats = roster.seats_in_group(tx, group_id, principal_id) if group_id else roster.seats_of(tx, principal_id)
    read = {row.space_id for row in tx.find(SpaceReader, reader=group_id or principal_id)}
    return seats, read - {seat.id for seat in seats}
