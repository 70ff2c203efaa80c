"""The checks on spaces can fail: each leak here is patched in from outside the source, and must be caught."""

import pytest

from emma.app.selftest.space_checks import SPACE_CHECKS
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


@pytest.mark.parametrize(
    ("owner", "name", "leak"),
    [
        (Spaces, "seats", a_stale_membership),
        (Deeds, "propose", a_homes_note_in_a_space),
        (roster, "seats_in_group", a_space_in_an_untied_group),
        (Spaces, "named", anothers_space_is_forbidden_rather_than_missing),
        (SharedReminders, "add", a_sender_learns_of_a_mute),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_planted_leak_is_caught(monkeypatch, tmp_path, owner, name, leak):
    plant(monkeypatch, owner, name, leak)
    with twin_worlds(tmp_path) as twins, caught():
        for check in SPACE_CHECKS:
            check(twins)


def test_only_the_door_hands_out_a_space_and_no_surface_reads_its_file():
    assert calling("Space") == {"features/spaces/door.py"}
    assert calling("SpaceText") == {"features/spaces/recall.py"}
    behind_the_door = matching(r"spaces\.store\.(?!embedder)|homes\.spaces\b|\bSpaceStore\b|for_operator")
    assert all(name.startswith(("features/spaces/", "operator/", "app/")) for name in behind_the_door)
