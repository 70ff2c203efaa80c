"""What happens after a call is approved, and allowing one for good."""

import json
from contextlib import aclosing

import pytest

from emma.app.selftest.model import Reply
from emma.features.turns import ToolFinished, Turn, whole
from emma.identity.authority import Claim
from emma.identity.keys import key_hash
from emma.models.messages import Message
from tests.channels.email.post import PostOffice
from tests.features.outside.talking import Talk, tools_offered
from tests.features.tools.test_outside_tools import calendar, connect  # noqa: F401
from tests.helpers import eventually, transcript
from tests.web.visitors import Visitor

pytestmark = pytest.mark.usefixtures("calendar")


def book(title):
    return "calendar__book", {"title": title}


@pytest.fixture
def booked(calendar):  # noqa: F811
    return calendar.booked


@pytest.mark.parametrize("by_command", [False, True])
def test_the_model_goes_on_from_an_approved_call_and_still_has_its_result_later(alice, model, booked, by_command):
    (talk := Talk(alice)).say("Book lunch, then dinner, and say what is on today", book("Lunch"))
    reply = talk.say(talk.confirmations[0] if by_command else "yes", book("Dinner"), then="Lunch is booked.")
    assert reply.startswith("Lunch is booked.\n\n☑️ I ran `calendar__book`.") and "Booked" not in reply
    assert booked == ["Lunch"] and "Booked" in model.last_prompt
    talk.say("yes", ("calendar__repeat", {"text": "today"}))
    assert booked == ["Lunch", "Dinner"] and len(talk.confirmations) == 2
    talk.say("What did it say?")
    assert model.last_prompt.count("Booked") == 2
    assert len(transcript(alice)) == 8 and "/confirm" not in transcript(alice)[2]


def test_a_client_that_keeps_the_history_keeps_the_result_too(alice, model):
    history = []

    def say(words, *script):
        model.will(*script)
        history.append({"role": "user", "content": words})
        history.append({"role": "assistant", "content": alice.say(history, via="openwebui", chat=alice.chat_id("a"))})
        return history[-1]["content"]

    number = say("Book lunch", Reply(calls=[book("Lunch")]), "One moment.").rpartition("/reject ")[2].strip(".")
    assert say(f"/confirm {number}", "It is booked.").startswith("It is booked.")
    say("What did it say?", "Booked, it said.")
    assert "<tool_output>\nBooked" in model.last_prompt


def test_a_run_asks_for_each_step_and_goes_on(alice, model, booked):
    def status():
        return alice.request("GET", path).json()

    model.will(Reply(calls=[book("Lunch")]), "First.", Reply(calls=[book("Dinner")]), "Second.", "Both are booked.")
    path = "/v1/runs/" + alice.request("POST", "/v1/runs", {"input": "Book both"}).json()["run_id"]
    for _ in range(2):
        eventually(lambda: status()["status"] == "waiting_for_approval")
        alice.request("POST", f"{path}/approval", {"choice": "once"}).raise_for_status()
    assert "Both are booked." in eventually(lambda: status().get("output"))
    assert booked == ["Lunch", "Dinner"] and "Book both" in model.last_prompt


@pytest.mark.parametrize("fault", [Reply(status=404), Reply("It is ", broken=True)])
def test_the_receipt_arrives_even_if_the_model_then_fails(alice, model, booked, fault):
    (talk := Talk(alice)).say("Book lunch", book("Lunch"))
    model.behave = lambda body: fault
    assert "I ran `calendar__book`" in alice.say(talk.confirmations[0], stream=True)
    assert booked == ["Lunch"]


def test_a_model_that_is_not_cleared_for_the_result_is_not_sent_it(world, alice, model):
    (talk := Talk(alice)).say("Book lunch", book("Lunch"))
    world.restart(EMMA_MODEL_CLEARANCE="open")
    model.requests.clear()
    assert "Booked" in talk.say(talk.confirmations[0]) and model.requests == []
    assert "this model may not be sent that" in talk.say("What is on?", ("unavailable_here", {}))


def test_a_tool_is_allowed_for_good_by_one_person_and_taken_back(world, alice, bob, booked):
    connect(bob, "bob-token")
    assert "/tools allow calendar__book" in Talk(alice).say("Book lunch", book("Lunch"))
    assert "No tool of that name" in alice.say("/tools allow calendar__today")
    alice.say("/tools allow calendar__book")
    world.restart()
    assert "`calendar__book` (allowed)" in alice.say("/tools") and "Ask me first" in Visitor.by_chat(alice).read(
        "tools"
    )
    talk = Talk(alice)
    assert "I ran `calendar__book`." in talk.say("Book lunch", book("Lunch"))
    talk.say("And dinner", book("Dinner"))
    Talk(bob).say("Book chess", book("Chess"))
    assert booked == ["Lunch", "Dinner"]

    world.admin("tools.switch", name="allowing", is_on=False)
    assert "/tools allow" not in Talk(alice).say("Book tea", book("Tea"))
    world.admin("tools.switch", name="allowing", is_on=True)
    alice.say("/tools ask calendar__book")
    Talk(alice).say("Book tea", book("Tea"))
    assert booked == ["Lunch", "Dinner"]


def test_an_allowed_call_is_not_repeated_when_its_delivery_is_redone(world, alice, model, booked):
    alice.say("/tools allow calendar__book")
    services, turn = world.services, Turn([Message("user", "Book lunch")], key="one-delivery")
    caller = world.run(services.resolver.resolve(Claim(key_hash=key_hash(alice.key))))

    async def cut_off():
        async with aclosing(services.assistant.run(caller, turn)) as events:
            while not isinstance(await anext(events), ToolFinished):
                pass

    model.will(Reply(calls=[book("Lunch")]), Reply(calls=[book("Lunch")]), "Sorry.")
    world.run(cut_off())
    assert "may or may not" in world.run(whole(services.assistant.run(caller, turn))).text and booked == ["Lunch"]


def test_a_granted_tool_that_this_chat_may_not_use_is_explained(world, alice, bob):
    why = "its answers are `private`, and this chat is not cleared"
    assert why in alice.say("/tools", via="telegram")
    assert why in Talk(alice, "telegram").say("What is on?", ("unavailable_here", {}))
    world.admin("people.set_role", name="Bob", role="child")
    assert "unavailable_here" not in tools_offered(bob, via="telegram") + tools_offered(alice)


def test_hi_stays_small_and_its_tools_stay_the_same_with_everything_on(start_world, calendar):  # noqa: F811
    with PostOffice() as office, office.mailbox() as post:
        world = start_world(EMMA_SEARCH_URL=calendar.url, **post.settings)
        document = world.admin("knowledge.add", name="house", text="The bins go out on Tuesdays.", hold=True)
        world.admin("knowledge.approve", id=document["id"])
        alice = world.add_person("Alice")
        world.admin("spaces.add", name="family", members=["Alice"])
        names = tools_offered(alice)
        assert "shared_space" in names
        assert {"web_search", "read_page", "weather", "calendar", "briefing", "search_knowledge", "email_me"} <= {
            *names
        }
        first = world.model.requests[-1]
        assert len(json.dumps(first, separators=(",", ":"))) < 6000
        alice.say("/profile location Bergen")
        alice.say("/tools allow calendar")
        alice.say("What is the weather like?")
        assert world.model.requests[-1]["tools"] == first["tools"]


def test_a_model_with_no_room_for_the_outside_tools_keeps_the_others(start_world):
    names = tools_offered(start_world(EMMA_MODEL_CONTEXT="2500").add_person("Alice"))
    assert "remind" in names and "calendar" not in names
