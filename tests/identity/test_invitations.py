"""A person has one open invitation at most, which the operator can see and cancel."""

import json
import time

import pytest

from emma.base.ids import digest
from emma.identity.tables import Invitation
from tests.helpers import later
from tests.web.visitors import Visitor


@pytest.fixture
def mei(world):
    return world.admin("people.add", names=["Mei", "Ola"])[0]


def admits(world, code):
    return world.stranger().complete(code, via="line").is_success


def test_a_new_invitation_ends_that_persons_old_one_alone(world, mei):
    first, olas, second = (world.admin("people.invite", name=name) for name in ("Mei", "Ola", "Mei"))
    assert [admits(world, code) for code in (first, second, first, olas)] == [False, True, False, True]


def test_inviting_and_linking_leave_each_other_alone(world, alice):
    code = world.admin("people.invite", name="Alice")
    link = alice.say("/link")
    assert admits(world, code)
    world.admin("people.invite", name="Alice")
    assert "Nearly there" in world.stranger().say(link, via="line")


@pytest.mark.parametrize("joined", [False, True])
def test_an_older_invitation_that_the_first_release_left_open_is_ended(world, mei, joined):
    newer = world.admin("people.invite", name="Mei")
    if joined:
        assert admits(world, newer)
    older = {"hash": digest("AAAA-BBBB-CCCC"), "principal_id": mei, "expires_at": time.time() + 10**6}

    def put_first(tx):
        tx.execute("UPDATE invitations SET rowid = 0 WHERE rowid = :new", new=tx.insert(Invitation, **older))

    world.run(world.services.system.write(put_first))
    world.restart()
    assert not admits(world, "AAAA-BBBB-CCCC")
    assert admits(world, newer) != joined


def test_the_command_line_lists_and_cancels(world, mei, run_emma):
    code = world.admin("people.invite", name="Mei")
    world.admin("people.invite", name="Ola", days=1)
    listed = json.loads(run_emma(world.folder, "people", "invitations", "--json").stdout)
    assert [row["name"] for row in listed] == ["Mei", "Ola"]
    with later(days=2):
        assert [row["id"] for row in world.admin("people.open_invitations")] == [mei]

    run_emma(world.folder, "people", "uninvite", "mei")
    assert "no open invitation" in run_emma(world.folder, "people", "uninvite", "Mei", ok=False).stderr
    (entry,) = world.admin("audit.listing", limit=1)
    assert (entry["action"], entry["details"]) == ("people.uninvite", {"principal": mei})
    assert not admits(world, code)


def test_the_console_lists_and_cancels(world, mei):
    operator, code = Visitor.operator(world), world.admin("people.invite", name="Mei")
    assert "Open until" in operator.read("people") and "Open until" in operator.read("people", id=mei)
    assert "cancelled" in operator.do("people/uninvite", id=mei)
    assert "Open until" not in operator.read("people")
    assert not admits(world, code)
