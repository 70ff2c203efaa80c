"""What people do about who is in their spaces. Each change commits with its audit entry, which names no space."""

import time
from collections.abc import Callable
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Conflict, Invalid, NotFound, RateLimited, Refused
from emma.base.ids import digest, new_code, new_id
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.rate_limit import RateLimit
from emma.features.spaces import roster
from emma.features.spaces.contents import Edit, NewEntry, Ringing
from emma.features.spaces.door import Space, Spaces, space_called
from emma.features.spaces.roster import Fellow, Seat
from emma.features.spaces.tables import SpaceCode, SpaceMember, SpaceRole, SpaceTie, StoredSpace
from emma.homes.space_files import group_id_of
from emma.identity.authority import Caller
from emma.identity.channel_registry import TITLES
from emma.identity.enrollment import GUESS_WINDOW, MAX_GUESSES
from emma.identity.invitations import ALPHABET, code_in
from emma.identity.people import folded

MOST_MADE = 20  # By one person
CODE_DAYS = 7
WRONG_CODE = Phrase("That code is wrong, used or expired. Ask an owner of the space for a new one.")
NAMELESS_CHAT = Phrase("This chat has no name, so I cannot keep anything for it.")
NONE_TO_TIE = Phrase("You own no open space by that name.")


class Memberships:
    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces
        self._guesses = RateLimit(MAX_GUESSES, GUESS_WINDOW)

    async def create(self, caller: Caller, name: str, space_id: str | None = None) -> Space:
        """Makes a space with the caller as its owner. Its label is `open`, so that it works in every app."""
        name, space_id, owner = roster.checked_name(name), space_id or new_id(), caller.principal_id
        require_direct(caller)

        def admit(tx: Transaction) -> None:
            seats = [seat for seat in roster.seats_of(tx, owner) if seat.label <= caller.clearance]
            if any(folded(seat.name) == folded(name) for seat in seats):
                raise Conflict(Phrase("You are already in a space called {space}.", space=name))
            if len(tx.find(StoredSpace, made_by=owner, is_closed=False)) >= MOST_MADE:
                raise Conflict(Phrase("You have made {most} spaces, which is the limit.", most=MOST_MADE))
            roster.put_member(tx, space_id, owner, SpaceRole.OWNER)
            audit.record(tx, owner, "spaces.add", space=space_id)

        await self._spaces.upkeep.create(space_id, admit, name=name, made_by=owner)
        return next(space for space in await self._spaces.open_to(caller) if space.id == space_id)

    async def invite(self, caller: Caller, space: Space, role: SpaceRole) -> str:
        """Returns a code that lets one person in."""
        require_direct(caller)
        code, now = "-".join(new_code(ALPHABET, 4) for _ in range(3)), time.time()
        row = {"space_id": space.id, "made_by": space.author, "role": role, "expires_at": now + CODE_DAYS * 86400}

        def keep(tx: Transaction) -> None:
            tx.execute("DELETE FROM space_codes WHERE expires_at < :now", now=now)
            tx.insert(SpaceCode, hash=digest(code), **row)

        await self._as_owner(space, "invite", keep)
        return code

    async def join(self, caller: Caller, words: str) -> Seat:
        require_direct(caller)
        if self._guesses.is_reached(caller.principal_id):
            raise RateLimited(Phrase("Too many wrong codes. Wait a quarter of an hour."))
        code_hash, joiner = digest(code_in(words) or ""), caller.principal_id
        code = await self._spaces.directory.read(lambda tx: tx.get(SpaceCode, hash=code_hash))
        if code is None or code.expires_at < time.time():
            self._guesses.take(joiner)
            raise Invalid(WRONG_CODE)

        def admit(tx: Transaction) -> Seat:
            if not tx.get(SpaceMember, space_id=code.space_id, principal_id=joiner):
                if not tx.delete(SpaceCode, hash=code_hash):
                    raise Invalid(WRONG_CODE)
                roster.put_member(tx, code.space_id, joiner, SpaceRole(code.role))
                audit.record(tx, joiner, "spaces.join", space=code.space_id, role=code.role)
            return next(seat for seat in roster.seats_of(tx, joiner) if seat.id == code.space_id)

        return await self._spaces.upkeep.rearrange(code.space_id, admit)

    async def leave(self, space: Space) -> None:
        def leave(tx: Transaction) -> None:
            _remove(tx, space, space.author)
            audit.record(tx, space.author, "spaces.leave", space=space.id)

        await self._spaces.upkeep.rearrange(space.id, leave)

    async def remove(self, space: Space, name: str) -> Fellow:
        fellow = await fellow_called(space, name)
        await self._as_owner(space, "leave", lambda tx: _remove(tx, space, fellow.id), principal=fellow.id)
        return fellow

    async def set_role(self, space: Space, name: str, role: SpaceRole) -> Fellow:
        fellow = await fellow_called(space, name)
        await self._as_owner(
            space, "role", lambda tx: roster.put_member(tx, space.id, fellow.id, role), principal=fellow.id, role=role
        )
        return (await space.fellows())[fellow.id]

    async def set_label(self, caller: Caller, space: Space, label: Level) -> None:
        if label > caller.clearance:
            raise Refused(Phrase("You could no longer open it here. Do that from an app that is cleared for it."))
        _require_not_the_operators(space)
        await self._as_owner(space, "label", lambda tx: tx.update(StoredSpace, {"id": space.id}, label=label))

    async def erase(self, space: Space) -> None:
        _require_not_the_operators(space)
        await self._as_owner(space, "erase", lambda tx: roster.close(tx, space.id))

    async def tie(self, caller: Caller, name: str) -> Space:
        """Lets the group that the caller speaks in read a space of theirs, and tells its members."""
        group_id, owner = group_id_of(caller), caller.principal_id
        if group_id is None:
            raise Invalid(NAMELESS_CHAT)
        seats = await self._spaces.directory.read(lambda tx: roster.seats_of(tx, owner))
        fitting = [seat for seat in seats if seat.role == SpaceRole.OWNER and seat.label == Level.OPEN]
        if not (seat := next((seat for seat in fitting if folded(seat.name) == folded(name)), None)):
            raise NotFound(NONE_TO_TIE)

        def tie(tx: Transaction) -> str:
            if not tx.get(SpaceMember, space_id=seat.id, principal_id=owner, role=SpaceRole.OWNER):
                raise NotFound(NONE_TO_TIE)
            tx.insert_new(SpaceTie, group_id=group_id, space_id=seat.id, made_by=owner)
            if not tx.get(SpaceTie, group_id=group_id, space_id=seat.id):
                raise Conflict(Phrase("This chat is tied to another space. One of its owners has to untie it first."))
            audit.record(tx, owner, "spaces.tie", space=seat.id, group=group_id)
            return tx.find(StoredSpace, id=seat.id)[0].name

        called = await self._spaces.upkeep.rearrange(seat.id, tie)
        space = space_called(await self._spaces.open_to(caller), called)
        news = space.new_entry(new_id(12), "tie", TITLES[caller.channel], ringing=Ringing(time.time()))
        await space.change(lambda contents: Edit([NewEntry(news)]), follows_up=True)
        return space

    async def untie(self, caller: Caller, space: Space) -> None:
        """Unties the group that the caller speaks in or, from a direct chat, every group."""
        only = {"group_id": group_id} if (group_id := group_id_of(caller)) else {}
        await self._as_owner(space, "untie", lambda tx: tx.delete(SpaceTie, space_id=space.id, **only))

    async def tied_groups(self, space: Space) -> int:
        return len(await self._spaces.directory.read(lambda tx: tx.find(SpaceTie, space_id=space.id)))

    async def _as_owner(self, space: Space, verb: str, work: Callable[[Transaction], object], **details: Any) -> None:
        def change(tx: Transaction) -> None:
            if not tx.get(SpaceMember, space_id=space.id, principal_id=space.author, role=SpaceRole.OWNER):
                raise Refused(Phrase("Only an owner of {space} can do that.", space=space.title))
            work(tx)
            audit.record(tx, space.author, f"spaces.{verb}", space=space.id, **details)

        await space.require(SpaceRole.OWNER)
        await self._spaces.upkeep.rearrange(space.id, change)


async def fellow_called(space: Space, name: str) -> Fellow:
    for fellow in (await space.fellows()).values():
        if folded(fellow.name) == folded(name):
            return fellow
    raise NotFound(Phrase("Nobody in {space} has that name.", space=space.title))


def _remove(tx: Transaction, space: Space, principal_id: str) -> None:
    tx.delete(SpaceMember, space_id=space.id, principal_id=principal_id)
    if any(seat.id == space.id for seat in roster.seats_of(tx, principal_id)):
        raise Conflict(Phrase("Who is in {space} follows people's roles, which the operator sets.", space=space.title))


def require_direct(caller: Caller) -> None:
    if not caller.is_direct:
        raise Refused(Phrase("Send that to me in a direct chat, since others can read this one."))


def _require_not_the_operators(space: Space) -> None:
    if space.seat.is_operators:
        raise Refused(Phrase("The operator made {space}, so only they can do that.", space=space.title))
