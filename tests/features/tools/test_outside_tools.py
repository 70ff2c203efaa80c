import json
import re
import shlex
import sys

import pytest

from emma.app.selftest.model import Reply
from emma.features.tools import toolbox
from tests.features.tools import calendar_server
from tests.helpers import eventually, files_holding


@pytest.fixture
def calendar(world, alice, bob):
    """Granted to every member, and connected by Alice alone."""
    with calendar_server.Calendar().serving() as calendar:
        world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization", timeout=2)
        world.admin("tools.grant", name="calendar", roles=["member"])
        assert connect(alice, "alice-token").is_success
        yield calendar


def connect(person, secret, name="calendar"):
    return person.request("PUT", f"/v1/tools/{name}/credential", {"secret": secret})


def use(person, tool, **arguments):
    """The model calls the tool, and then repeats all that it was shown."""
    person.world.model.will(Reply(calls=[(f"calendar__{tool}", arguments)]))
    return person.say("Go on")


def offered(person, **where):
    person.say("hi", **where)
    names = (tool["function"]["name"] for tool in person.world.model.requests[-1].get("tools", []))
    return {name.removeprefix("calendar__") for name in names if name.startswith("calendar__")}


def test_each_person_calls_with_their_own_credential_or_not_at_all(world, model, calendar, alice, bob):
    assert "wedding dress" in use(alice, "today")
    calendar.tokens.clear()
    assert "no such tool" in use(bob, "today")
    assert "a credential of your own" in use(bob, "connect")
    assert calendar.tokens == []
    assert connect(bob, "wrong").json()["error"]["code"] == "tool_credential"
    assert connect(bob, "bob-token").is_success
    world.restart()
    reply = use(bob, "today")
    assert "Chess club" in reply and "wedding" not in reply
    assert "alice-token" not in calendar.tokens
    assert "-token" not in json.dumps(model.requests) + alice.request("GET", "/v1/tools").text + alice.say("/tools")


def test_a_credential_stays_in_its_owners_home_until_they_remove_it(world, calendar, alice):
    assert {path.split("/")[-2] for path in files_holding(world.folder, "alice-token")} == {alice.id}
    assert alice.request("DELETE", "/v1/tools/calendar/credential").is_success
    assert files_holding(world.folder, "alice-token") == []
    assert offered(alice) == {"connect"}


def test_a_new_server_under_an_old_name_gets_no_old_credential(world, calendar, alice):
    world.admin("tools.remove", name="calendar")
    assert files_holding(world.folder, "alice-token") == []
    world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization")
    world.admin("tools.grant", name="calendar", names=["Alice"])
    assert offered(alice) == {"connect"}


def test_tools_are_offered_by_grant_and_clearance_whoever_spoke_last(world, calendar, alice, bob):
    connect(bob, "bob-token")
    world.admin("people.set_role", name="Bob", role="child")
    everything = {"today", "repeat", "debug", "news", "book"}
    assert [offered(person) for person in (alice, bob, alice, bob)] == [everything, set(), everything, set()]
    assert offered(alice, via="telegram") == offered(alice, via="voice", chat="c", group=True) == set()
    assert connect(bob, "bob-token").json() == connect(bob, "bob-token", "nothing").json()
    world.admin("tools.grant", name="calendar", names=["Bob"])
    assert offered(bob) == everything


def test_a_tool_that_writes_runs_once_and_only_on_its_requesters_word(world, calendar, alice, bob):
    connect(bob, "bob-token")
    reply = use(alice, "book", title="Dinner ``` \u202e")
    assert r'{"title": "Dinner \u0060\u0060\u0060 \u202e"}' in reply
    confirm = re.findall(r"/confirm \w+", reply)[-1]
    assert "Nothing of yours" in bob.say(confirm)
    assert calendar.booked == []
    assert "Booked" in alice.say(confirm)
    assert "Nothing of yours" in alice.say(confirm)
    assert calendar.booked == ["Dinner ``` \u202e"]

    confirm = re.findall(r"/confirm \w+", use(alice, "book", title="Lunch"))[-1]
    world.admin("tools.revoke", name="calendar", roles=["member"])
    assert "no such tool server" in alice.say(confirm)
    assert len(calendar.booked) == 1


def test_results_are_scanned_wrapped_and_bounded(model, calendar, alice):
    use(alice, "debug")
    result = model.requests[-1]["messages"][-1]["content"]
    assert result.count("</tool_output>") == 1
    assert not any(text in result for text in ("alice-token", "aB3dE5gH7jK9", "<|im_start|>"))
    assert "the whole answer has 100,000 characters" in use(alice, "repeat", text="word ", times=20_000)
    assert "The tool failed" in use(alice, "repeat", times="many")


def test_a_hung_server_costs_one_call(world, model, calendar, alice, bob):
    assert "today" in offered(alice)
    calendar.hangs = True
    calendar.tokens.clear()
    model.will(Reply(calls=[("calendar__today", {})] * 3))
    reply = alice.say("What is on?")
    assert (reply.count("did not answer within 2 seconds"), reply.count("has just failed")) == (1, 2)
    assert len(calendar.tokens) == 1
    assert "today" in offered(alice)


def test_a_server_that_hangs_from_the_start_leaves_the_chat_working(world, calendar, alice, monkeypatch):
    monkeypatch.setattr(toolbox, "FIRST_LISTING_WAIT", 0.05)
    calendar.hangs = True
    world.restart()
    assert offered(alice) == set()
    calendar.hangs = False
    eventually(lambda: "today" in offered(alice))


def test_a_program_gets_each_persons_credential_in_its_environment(world, alice, run_emma):
    command = shlex.join([sys.executable, calendar_server.__file__])
    run_emma(world.folder, "tools", "add", "calendar", "--command", command, "--credential", "CALENDAR_TOKEN")
    run_emma(world.folder, "tools", "grant", "calendar", "alice")
    assert json.loads(run_emma(world.folder, "tools", "list", "--json").stdout)[0]["people"] == ["Alice"]
    assert connect(alice, "alice-token").is_success
    assert "wedding dress" in use(alice, "today")


def test_a_credential_that_reads_like_a_value_in_a_schema_spoils_no_turn(calendar, bob, monkeypatch):
    monkeypatch.setitem(calendar_server.EVENTS, "1", "Chess club")  # The default of `times`
    assert connect(bob, "1").is_success
    assert "Chess club" in use(bob, "today")
