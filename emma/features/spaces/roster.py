"""Reads and changes who is in a space. Each function runs in a transaction of `system.db`."""

import re
import time
from dataclasses import dataclass, replace

from emma.base.db import Transaction
from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.spaces.tables import EVERYONE, SpaceMember, SpaceRole, SpaceTie, StoredSpace
from emma.identity.people import folded

LONGEST_NAME = 40
NAME = re.compile(r"\w[\w '’&\-\u0300-\u036f\u0e31-\u0e4e・]*")  # It goes into prompts and paths, so it is no address.

AUDIENCE = f"""(
    SELECT space_id, principal_id, role, joined_at, FALSE AS is_following FROM space_members
    UNION ALL
    SELECT s.id, p.id, followers_role, max(s.created_at, p.created_at), TRUE
    FROM spaces AS s JOIN principals AS p ON s.follows IN ('{EVERYONE}', p.role)
    WHERE NOT EXISTS (SELECT 1 FROM space_members WHERE space_id = s.id AND principal_id = p.id)
)"""
SEATS = f"""
    SELECT id, name, label, role, is_following, follows, made_by FROM {AUDIENCE} JOIN spaces ON id = space_id
    WHERE principal_id = :principal_id AND NOT is_closed ORDER BY joined_at, spaces.rowid
"""
FELLOWS = f"""
    SELECT id, name, a.role FROM {AUDIENCE} AS a JOIN principals ON id = principal_id
    WHERE space_id = :space_id ORDER BY joined_at, folded_name
"""
NOT_AN_OWNERS = """
    space_id = :id AND made_by NOT IN (SELECT principal_id FROM space_members WHERE space_id = :id AND role = 'owner')
"""


@dataclass(frozen=True, slots=True)
class Seat:
    """A space as one reader has it."""

    id: str
    name: str
    label: Level
    role: SpaceRole
    is_following: bool = False  # They are in it by their role, and cannot leave.
    follows_a_role: bool = False  # The space does, so nobody chose its readers one by one.
    is_operators: bool = False
    is_stored: bool = True  # A group chat's own is made when something is first kept in it.


@dataclass(frozen=True, slots=True)
class Fellow:
    id: str
    name: str
    role: SpaceRole


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > LONGEST_NAME or not NAME.fullmatch(name):
        raise Invalid(Phrase("A name is at most {most} letters, digits and spaces.", most=LONGEST_NAME))
    return name


def own_space_of(group_id: str) -> str:
    return group_id[:24]


def seats_of(tx: Transaction, principal_id: str) -> list[Seat]:
    """Returns a person's spaces. Of two with one name, the one that they joined later gets a number."""
    seats: dict[str, Seat] = {}
    for id, name, label, role, is_following, follows, made_by in tx.rows(SEATS, principal_id=principal_id):
        called, number = name, 1
        while folded(called) in seats:
            called = f"{name}-{(number := number + 1)}"
        seat = Seat(id, called, Level(label), SpaceRole(role), bool(is_following), bool(follows), made_by is None)
        seats[folded(called)] = seat
    return list(seats.values())


def seats_in_group(tx: Transaction, group_id: str, speaker_id: str) -> list[Seat]:
    """Returns a group's own space, and any that is tied to it, where only its members may write."""
    own_id = own_space_of(group_id)
    is_stored = tx.get(StoredSpace, id=own_id, is_closed=False) is not None
    seats = [Seat(own_id, "", Level.OPEN, SpaceRole.MEMBER, is_stored=is_stored)]
    tie = tx.get(SpaceTie, group_id=group_id)
    if tie and (tied := tx.get(StoredSpace, id=tie.space_id, is_closed=False)):
        outsiders = Seat(tied.id, tied.name, Level(tied.label), SpaceRole.READER)
        seat = next((seat for seat in seats_of(tx, speaker_id) if seat.id == tied.id), outsiders)
        seats.append(replace(seat, name=tied.name))
    return seats


def fellows(tx: Transaction, space_id: str) -> list[Fellow]:
    return [Fellow(id, name, SpaceRole(role)) for id, name, role in tx.rows(FELLOWS, space_id=space_id)]


def put_member(tx: Transaction, space_id: str, principal_id: str, role: SpaceRole) -> None:
    member = {"space_id": space_id, "principal_id": principal_id}
    if not tx.update(SpaceMember, member, role=role):
        tx.insert(SpaceMember, **member, role=role, joined_at=time.time())


def close(tx: Transaction, space_id: str) -> None:
    """Ends a space for everyone. Its file goes with the next visit."""
    tx.delete(SpaceMember, space_id=space_id)
    tx.update(StoredSpace, {"id": space_id}, name="", follows=None, is_closed=True, due_at=0)


def mend(tx: Transaction, space_id: str) -> None:
    """Settles what a change of members or label leaves open.

    The longest-standing member succeeds the last owner, and a person's space ends with its last member.
    """
    (space,) = tx.find(StoredSpace, id=space_id)
    members = tx.find(SpaceMember, space_id=space_id)
    if space.made_by and not members:
        close(tx, space_id)
    elif space.made_by and not any(member.role == SpaceRole.OWNER for member in members):
        heir = min(members, key=lambda member: member.role == SpaceRole.READER)
        put_member(tx, space_id, heir.principal_id, SpaceRole.OWNER)
    for table in ("space_codes", "space_ties"):
        tx.execute(f"DELETE FROM {table} WHERE {NOT_AN_OWNERS}", id=space_id)
    if space.label > Level.OPEN:
        tx.delete(SpaceTie, space_id=space_id)
    tx.update(StoredSpace, {"id": space_id}, due_at=0)
