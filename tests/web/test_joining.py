import json
import re
import time

import httpx
import pytest

from tests.helpers import later
from tests.web.visitors import Visitor, fields_of


@pytest.fixture
def code(world):
    world.admin("people.add", names=["Carol"])
    return world.admin("people.invite", name="Carol")


def join(world, code, **fields):
    return Visitor(f"{world.url('public')}/login/by/invitation", code=code, **fields)


def test_an_invitation_link_is_spent_once_and_only_by_its_button(world, code, run_emma):
    printed = run_emma(world.folder, "people", "invite", "Carol")
    link = re.search(r"http://localhost:\d+/join/\S+", printed.stderr)[0]
    assert (world.http.get(link).status_code, "only on this machine" in printed.stderr) == (200, True)
    carol = join(world, **fields_of(world.http.get(link).text, "/login") | {"timezone": "Asia/Taipei"})

    assert all(shown in carol.read() for shown in ("Hello, Carol", "Add a passkey", "sensitive clearance"))
    assert fields_of(carol.get("profile").text, "profile/save")["timezone"] == "Asia/Taipei"
    assert "Reminder set" in carol.say("/reminders add in 2h Feed the cat")["done"]
    assert "With your next message" in carol.read("reminders")
    assert world.http.get(link).status_code == 404
    for spent in (printed.stdout, code):
        assert world.http.post(f"{world.url('public')}/login/by/invitation", data={"code": spent}).status_code == 401


def test_someone_with_only_a_browser_stays_signed_in_while_they_keep_coming(world, alice, code):
    def statuses():
        return [world.http.get(root, headers=cookie).status_code for root, cookie in browsers]

    visitors = join(world, code), Visitor.by_chat(alice, "telegram")
    browsers = [(each.root, {"Cookie": f"emma_session={each.http.cookies['emma_session']}"}) for each in visitors]
    assert statuses() == [200, 200]
    assert all(cookie.expires > time.time() + 365 * 86400 for cookie in visitors[0].http.cookies.jar)
    for days, expected in ((25, [200, 401]), (50, [200, 401]), (81, [401, 401])):
        with later(days=days):
            assert statuses() == expected


def test_a_browsers_account_is_the_operators_to_end_and_nobodys_to_vouch_for(world, code):
    carol = join(world, code.lower())
    (account,) = world.admin("people.listing")[0]["bindings"]
    forged = {"X-Emma-Channel": "browser", "X-Emma-Subject": account["subject"], "X-Emma-Audience": "direct"}
    forged["Authorization"] = f"Bearer {world.gateway_key}"
    assert world.http.get(f"{world.url()}/v1/profile", headers=forged).status_code == 403
    assert carol.get().status_code == 200

    world.admin("people.unbind", name="Carol", channel="browser", subject=account["subject"])
    assert carol.get().status_code == 401


def test_only_the_operators_open_code_joins_and_guessing_is_limited(world, alice, code):
    url = f"{world.url('public')}/login/by/invitation"
    own_code = re.search(r"[A-Z2-9-]{14}", alice.say("/link", via="telegram"))[0]
    assert world.http.post(url, data={"code": own_code}).status_code == 401
    with later(days=8):
        assert world.http.post(url, data={"code": code}).status_code == 401

    guesser = {"X-Forwarded-For": "192.0.2.1"}
    for _ in range(20):
        world.http.get(f"{world.url('public')}/join/AAAA-AAAA-AAAA", headers=guesser)
    assert "Too many codes" in world.http.post(url, data={"code": code}, headers=guesser).text
    assert "Carol" in join(world, code).read()


@pytest.mark.parametrize("answer", ["", "[]", "{", json.dumps({"id": "AA", "rawId": "AA", "response": {}})])
def test_nonsense_is_no_passkey(world, alice, answer):
    origin = {"Origin": world.url("public")}
    page = httpx.post(f"{origin['Origin']}/login/by/passkey", data={"answer": answer}, headers=origin, trust_env=False)
    assert (page.status_code, "set-cookie" in page.headers) == (401, False)
    assert "not accepted" in Visitor.by_chat(alice).fails("access/passkey", headers=origin, answer=answer)
