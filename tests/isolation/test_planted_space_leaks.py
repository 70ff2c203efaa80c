"""The checks on spaces can fail: each leak here is patched in from outside the source, and must be caught."""

import pytest

from emma.app.selftest.space_checks import (
    SPACE_CHECKS,
    a_group_has_only_a_tied_space,
    a_member_sees_only_what_was_put_there,
    an_outsider_cannot_tell,
    leaving_holds_at_once,
)
from emma.app.selftest.twins import twin_worlds
from emma.base.errors import Refused
from emma.features.spaces import door, roster
from emma.features.spaces.deeds import Deeds
from emma.features.spaces.door import Spaces
from emma.features.spaces.reminders import SharedReminders
from emma.features.spaces.tables import Mute, StoredSpace
from tests.isolation.test_planted_leaks import caught, plant
from tests.isolation.test_structure import calling, matching


async def a_stale_membership(original, kept, spaces, caller):
    seats = kept.setdefault((spaces, caller.principal_id, caller.claim.group), {})
    seats |= {seat.id: seat for seat in await original(spaces, caller)}
    return list(seats.values())


async def a_homes_note_in_a_space(original, kept, deeds, context, deed):
    summary = await original(deeds, context, deed)
    return summary + await deeds.carry_out(context, deed)


def a_space_in_an_untied_group(original, kept, tx, group_id, speaker_id):
    return [*original(tx, group_id, speaker_id), *roster.seats_of(tx, speaker_id)]


async def anothers_space_is_forbidden_rather_than_missing(original, kept, spaces, caller, name):
    if await spaces.directory.read(lambda tx: tx.get(StoredSpace, name=name)):
        try:
            return door.space_called(await spaces.open_to(caller), name)
        except Exception:
            raise Refused("You are not a member.") from None
    return await original(spaces, caller, name)


async def a_sender_learns_of_a_mute(original, kept, reminders, context, to, *what, **how):
    is_muted = await reminders.spaces.directory.read(lambda tx: tx.get(Mute, principal_id=to.principal_id))
    return await original(reminders, context, to, *what, **how) + " They may not get it." * bool(is_muted)


LEAKS = {
    a_stale_membership: (Spaces, "seats", leaving_holds_at_once),
    a_homes_note_in_a_space: (Deeds, "propose", a_member_sees_only_what_was_put_there),
    a_space_in_an_untied_group: (roster, "seats_in_group", a_group_has_only_a_tied_space),
    anothers_space_is_forbidden_rather_than_missing: (Spaces, "named", an_outsider_cannot_tell),
    a_sender_learns_of_a_mute: (SharedReminders, "add", a_member_sees_only_what_was_put_there),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_planted_leak_is_caught(monkeypatch, tmp_path, leak):
    owner, name, check = LEAKS[leak]
    plant(monkeypatch, owner, name, leak)
    with twin_worlds(tmp_path) as twins:
        for earlier in SPACE_CHECKS[: SPACE_CHECKS.index(check)]:
            if earlier is not an_outsider_cannot_tell:  # No later check builds on it.
                earlier(twins)
        with caught():
            check(twins)


def test_only_the_door_hands_out_a_space_and_no_surface_reads_its_file():
    assert calling("Space") == {"features/spaces/door.py"}
    assert calling("SpaceText") == {"features/spaces/recall.py"}
    behind_the_door = matching(r"spaces\.store\.(?!embedder)|homes\.spaces\b|\bSpaceStore\b|for_operator")
    assert all(name.startswith(("features/spaces/", "operator/", "app/")) for name in behind_the_door)
