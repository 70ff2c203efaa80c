"""Invitations and `/link`."""

import re
import time

import jwt
import pytest

from tests.helpers import later


def invited(world, name="Mei"):
    world.admin("people.add", names=[name])
    return world.stranger(), world.admin("people.invite", name=name)


def start_link(person, via):
    return re.search(r"/link \S+", person.say("/link", via=via))[0]


@pytest.mark.parametrize(
    ("via", "form"), [("openwebui", "{}"), ("telegram", "/start {}"), ("email", "Hi Emma,\nmy code is {}, thanks")]
)
def test_a_code_admits_one_account_once(world, model, via, form):
    mei, code = invited(world)
    assert "Welcome, Mei" in mei.say(form.format(code.lower()), via=via, stream=True)
    assert "You are Mei" in mei.say("/whoami", via=via)
    assert world.stranger().complete(code, via=via).json()["error"]["code"] == "invalid_code"
    assert model.requests == []


def test_a_code_expires(world):
    mei, code = invited(world)
    with later(days=8):
        assert mei.complete(code, via="telegram").status_code == 403
    assert "Welcome" in mei.say(code, via="telegram")


def test_a_code_is_never_accepted_in_a_group(world):
    mei, code = invited(world)
    for via in ("telegram", "openwebui"):
        assert mei.complete(code, via=via, chat="family", group=True).json()["error"]["code"] == "code_in_group"
    assert "Welcome" in mei.say(code, via="telegram")


def test_guessing_is_limited_for_the_guesser_alone(world):
    mei, code = invited(world)
    guesser = world.stranger()
    statuses = [guesser.complete(f"AAAA-BBBB-CCC{n}", via="line").status_code for n in range(2, 9)]
    assert statuses == [403] * 5 + [429] * 2
    assert guesser.complete(code, via="line").status_code == 429
    assert "Welcome" in mei.say(code, via="line")


def test_open_webui_without_sign_in_cannot_join_but_can_be_bound_on_purpose(world):
    mei, code = invited(world)
    user = {"sub": "one", "email": "admin@localhost", "iss": "open-webui", "iat": 0, "exp": time.time() + 99}
    everyone = {
        "X-OpenWebUI-User-Jwt": jwt.encode(user, world.services.settings.openwebui_jwt_secret.get_secret_value())
    }
    assert mei.complete(code, via="openwebui", headers=everyone).json()["error"]["code"] == "shared_account"
    world.admin("people.bind", name="Mei", channel="openwebui", subject="one")
    assert "You are Mei" in mei.say("/whoami", via="openwebui", headers=everyone)


def test_a_link_holds_only_once_confirmed_where_it_began(world, alice, bob):
    phone = world.stranger()
    confirmation = re.search(r"/link confirm \d+", phone.say(start_link(alice, "openwebui"), via="line"))[0]
    assert phone.complete(confirmation, via="line").status_code == 403
    assert "No account is waiting" in bob.say(confirmation, via="openwebui")
    assert "No account is waiting" in alice.say(confirmation, via="telegram")
    assert "No account is waiting" in alice.say("/link confirm 0", via="openwebui")
    assert phone.complete("hi", via="line").status_code == 403
    assert "Linked" in alice.say(confirmation, via="openwebui")
    assert "You are Alice" in phone.say("/whoami", via="line")


def test_linking_is_no_way_to_a_higher_clearance(world, alice):
    laptop = world.stranger()
    confirmation = re.search(r"/link confirm \d+", laptop.say(start_link(alice, "telegram"), via="openwebui"))[0]
    alice.say(confirmation, via="telegram")
    assert "`open` clearance" in laptop.say("/whoami", via="openwebui")
    world.admin("people.bind", name="Alice", channel="openwebui", subject=laptop.subjects["openwebui"])
    assert "`sensitive` clearance" in laptop.say("/whoami", via="openwebui")


def test_no_link_code_is_given_in_a_group(alice):
    assert "only in a direct chat" in alice.say("/link", via="telegram", chat="family", group=True)
