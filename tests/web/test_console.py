import re

import pytest

from emma.app.browser_apps import console_site
from emma.app.operations import build_operations
from emma.web.formats import qr_code
from tests.channels.fakes.telegram import FakeTelegram
from tests.helpers import eventually, files_holding
from tests.web.visitors import Visitor


@pytest.fixture
def operator(world):
    return Visitor.operator(world)


def test_no_page_shows_what_a_person_said(world, operator, alice):
    alice.say("quince")
    alice.say("/remember quince")
    alice.say("/reminders add tomorrow 9:00 quince")
    alice.request("POST", "/v1/downloads", {"filename": "quince.txt", "text": "quince", "mode": "public"})
    pages = [
        operator.read(section.name)
        for section in console_site(world.services, build_operations(world.services), None).sections
    ] + [operator.read("people", id=alice.id)]

    assert "quince" in Visitor.by_chat(alice).read()
    assert "Alice" in "".join(pages)
    assert "quince" not in "".join(pages)


def test_a_new_key_is_shown_once_and_can_be_revoked(world, operator, alice):
    alice.key = re.search(r"emma_\S+", operator.do("people/key", id=alice.id, clearance="open"))[0]
    assert "`open` clearance" in alice.say("/whoami")
    assert alice.key not in operator.read("people", id=alice.id)

    operator.do("keys/revoke", id=world.admin("keys.listing")[-1]["id"])
    assert alice.request("GET", "/v1/profile").status_code == 401
    assert [entry["action"] for entry in world.admin("audit.listing", limit=2) if entry["hash"]] == [
        "keys.add",
        "keys.revoke",
    ]


def test_a_person_is_suspended_resumed_unbound_and_erased(world, operator, alice, bob):
    operator.do("people/suspend", id=alice.id)
    assert alice.complete("hi").status_code == 403
    operator.do("people/resume", id=alice.id)
    operator.do("people/unbind", id=alice.id, channel="line", subject=alice.subjects["line"])
    assert (alice.complete("hi").status_code, alice.complete("hi", via="line").status_code) == (200, 403)

    url = alice.request("POST", "/v1/downloads", {"filename": "a", "text": "quince", "mode": "public"}).json()["url"]
    assert "Nothing was erased" in operator.do("people/erase", id=alice.id, word="no")
    assert world.http.get(url).status_code == 200
    operator.do("people/erase", id=alice.id, word="Erase")
    assert world.http.get(url).status_code == 404
    assert not files_holding(world.folder, "quince")
    assert [person["name"] for person in world.admin("people.listing")] == ["Bob"]


def test_a_persons_own_limit_leaves_the_others_following_everyones(world, operator, alice):
    operator.do("usage/budget", turns="50", tokens="9000")
    operator.do("people/budget", id=alice.id, turns="1", tokens="")
    operator.do("usage/budget", turns="50", tokens="8000")
    assert world.admin("usage.budget", name="Alice") == {"turns": 1, "tokens": 8000, "at_once": 0}
    alice.say("hi")
    assert "1 turn · 15 tokens" in operator.read("usage")

    operator.do("people/usual_budget", id=alice.id)
    assert world.admin("usage.budget", name="Alice")["turns"] == 50


def test_a_persons_limit_that_equals_everyones_is_stored(world, operator, alice):
    operator.do("usage/budget", turns="50", tokens="9000")
    assert 'name="turns" value="" placeholder="Everyone’s: 50"' in operator.read("people", id=alice.id)
    operator.do("people/budget", id=alice.id, turns="50", tokens="", at_once="0")
    assert "own budget" in operator.read("usage")
    operator.do("usage/budget", turns="10", tokens="", at_once="2")
    assert world.admin("usage.budget", name="Alice") == {"turns": 50, "tokens": 0, "at_once": 0}
    assert 'name="at_once" value="0"' in operator.read("people", id=alice.id)

    operator.do("people/budget", id=alice.id, turns="", tokens="", at_once="")
    assert world.admin("usage.budget", name="Alice") == {"turns": 10, "tokens": 0, "at_once": 2}
    assert "own budget" not in operator.read("usage")


def test_rules_are_reverted(world, operator):
    shipped = world.services.rules.text
    operator.do("rules/save", text="Be brief.\r\nBe kind.")
    assert "Version 3" in operator.do("rules/revert", version="1")

    assert world.services.rules.text == shipped
    assert "<del>-Be kind.</del>" in operator.read("rules")


def test_a_proposal_is_reviewed_with_its_redactions_shown(start_world):
    world = start_world(EMMA_MODEL_URL="")
    operator, alice, bob = Visitor.operator(world), world.add_person("Alice"), world.add_person("Bob")
    alice.say("/share The bins go out on Tuesdays, says ola@example.com")
    assert "<mark>[REDACTED:EMAIL]</mark>" in operator.read("knowledge")
    assert "Tuesdays" not in bob.say("When do the bins go out?")

    (proposal,) = world.admin("knowledge.review")
    assert "Published" in operator.do("knowledge/approve", id=proposal["id"])
    assert "Tuesdays" in bob.say("When do the bins go out?")
    operator.do("knowledge/remove", id=proposal["id"])
    assert world.admin("knowledge.listing") == []


def test_a_failed_delivery_is_listed_without_its_text_and_tried_again(start_world):
    with FakeTelegram() as telegram:
        world = start_world(**telegram.settings)
        operator, chat = Visitor.operator(world), world.add_person("Alice").subjects["telegram"]
        telegram.blocked.add(int(chat))
        world.model.will("quince")
        telegram.say(chat, "hi")
        (failed,) = eventually(lambda: [row for row in world.admin("channels.deliveries") if row["state"] == "failed"])
        page = operator.read("channels")
        assert (failed["id"] in page, "quince" in page) == (True, False)

        telegram.blocked.clear()
        operator.do("channels/retry", id=failed["id"])
        assert eventually(lambda: telegram.texts(chat)) == ["quince"]


def test_long_lists_come_in_pages(world, operator):
    world.admin("people.add", names=[f"Person {number}" for number in range(51)])
    first, second = operator.read("people"), operator.read("people", page=2)

    assert ("Person 49" in first, "Person 50" in first, "page=2" in first) == (True, False, True)
    assert ("Person 49" in second, "Person 50" in second, "page=3" in second) == (False, True, False)


def test_an_invitations_qr_code_leads_to_the_telegram_bot(start_world):
    with FakeTelegram() as telegram:
        world = start_world(**telegram.settings)
        (principal_id,) = world.admin("people.add", names=["Carol"])
        eventually(lambda: world.admin("channels.invitation_link", code="x"))
        page = Visitor.operator(world).post("people/invite", id=principal_id).text
        code = re.search(r"<code>([A-Z2-9-]{14})</code>", page)[1]

        assert qr_code(world.admin("channels.invitation_link", code=code))[1] in page
        assert qr_code(world.admin("channels.browser_link", code=code))[1] in page
