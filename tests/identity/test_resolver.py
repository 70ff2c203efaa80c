"""Every caller resolves to one principal, or is refused with nothing called and nothing made."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest

from emma.app.selftest.model import Reply
from emma.app.selftest.person import FORWARDED, SURFACES
from emma.base.errors import EmmaError
from tests.helpers import eventually

HI = {"messages": [{"role": "user", "content": "hi"}]}


def post(world, headers, port="api"):
    return world.http.post(world.url(port) + "/v1/chat/completions", json=HI, headers=headers)


def token(world, secret=None, algorithm="HS256", **claims):
    now = int(time.time())
    claims = {"iss": "open-webui", "iat": now, "exp": now + 300, **claims}
    secret = secret or world.services.settings.openwebui_jwt_secret.get_secret_value()
    return jwt.encode(
        {k: v for k, v in claims.items() if v is not None}, None if algorithm == "none" else secret, algorithm
    )


def test_every_surface_resolves_to_the_same_principal(alice, bob):
    for via in SURFACES:
        assert "You are Alice" in alice.say("/whoami", via=via)
        assert "You are Bob" in bob.say("/whoami", via=via)


def test_an_unknown_account_is_told_how_to_join_and_nothing_is_made(world, alice, model):
    stranger = world.stranger()
    for via in ("openwebui", *FORWARDED):
        refused = stranger.complete("/remember my code is 4471", via=via)
        assert refused.status_code == 403
        assert "invitation code" in refused.json()["error"]["message"]
    assert model.requests == []
    assert [path.name for path in (world.folder / "profiles").iterdir()] == [alice.id]
    assert [person["name"] for person in world.admin("people.listing")] == ["Alice"]


def test_missing_identity_never_falls_back_to_the_only_person(world, alice, model):
    connection = {"Authorization": alice.headers("openwebui")["Authorization"]}
    assert post(world, {}).status_code == 401
    assert post(world, {"Authorization": "Bearer emma_wrong"}).status_code == 401
    assert post(world, {"Authorization": f"Bearer {world.gateway_key}"}).status_code == 403
    unsigned = post(world, connection | {"X-OpenWebUI-User-Id": alice.subjects["openwebui"]}, "openwebui")
    assert unsigned.status_code == 403
    assert "emma connect openwebui" in unsigned.text
    assert model.requests == []
    assert post(world, alice.headers()).status_code == 200


def test_identity_in_doubt_fails_closed(world, alice, bob, model):
    forwarded = list(alice.headers("telegram").items())
    doubtful = [
        [*forwarded, ("X-Emma-Subject", bob.subjects["telegram"])],
        [*forwarded, ("X-Emma-Channel", "line")],
        [*forwarded, ("X-Emma-Audience", "group")],
        [*forwarded, ("Authorization", f"Bearer {bob.key}")],
        [*forwarded, ("X-OpenWebUI-User-Id", bob.subjects["openwebui"])],
        alice.headers("telegram") | {"X-Emma-Subject": f"{alice.subjects['telegram']},{bob.subjects['telegram']}"},
        alice.headers("telegram") | {"X-Emma-Audience": "private"},
        alice.headers("telegram") | {"X-Emma-Subject": "1087968824"},
        bob.headers("telegram") | alice.headers(),
        alice.headers() | {"X-OpenWebUI-User-Jwt": bob.headers("openwebui")["X-OpenWebUI-User-Jwt"]},
    ]
    assert [post(world, headers).status_code for headers in doubtful] == [403] * len(doubtful)
    assert model.requests == []
    assert post(world, [*forwarded, forwarded[-1]]).status_code == 200


def test_a_gateway_vouches_only_for_its_own_channels(world, alice):
    key = {"Authorization": "Bearer " + world.admin("keys.add_gateway", name="bot", channels=["telegram"])}
    assert post(world, alice.headers("telegram") | key).status_code == 200
    assert post(world, alice.headers("voice") | key).json()["error"]["code"] == "channel_not_granted"


def test_open_webui_needs_both_its_key_and_a_good_token(world, alice, bob):
    good, sub = alice.headers("openwebui"), alice.subjects["openwebui"]
    bad_tokens = [
        token(world, "x" * 40, sub=sub),
        token(world, algorithm="none", sub=sub),
        token(world, sub=sub, exp=int(time.time()) - 100),
        token(world, sub=sub, exp=None),
        token(world, sub=sub, iss="elsewhere"),
        token(world),
        "junk",
    ]
    for bad in bad_tokens:
        assert post(world, good | {"X-OpenWebUI-User-Jwt": bad}, "openwebui").status_code == 403
    assert post(world, good | {"X-OpenWebUI-User-Id": bob.subjects["openwebui"]}, "openwebui").status_code == 403
    assert post(world, good | alice.headers(), "openwebui").status_code == 401
    assert post(world, good, "api").status_code == 403
    assert post(world, good, "openwebui").status_code == 200


def test_names_and_labels_identify_nobody(world, alice, bob):
    renamed = token(world, sub=bob.subjects["openwebui"], name="Alice", email=alice.subjects["email"], role="admin")
    assert "You are Bob" in bob.say("/whoami", via="openwebui", headers={"X-OpenWebUI-User-Jwt": renamed})
    assert "You are Bob" in bob.say("/whoami", via="telegram", chat=alice.subjects["telegram"])
    assert "You are Bob" in bob.complete("/whoami", {"user": alice.id}).text


def test_an_email_address_is_an_attribute_that_can_move(world, alice, bob):
    address = alice.subjects["email"]
    alice.say("/profile about keeps bees")
    assert "keeps bees" in alice.say("hi", via="email", headers={"X-Emma-Subject": address.upper()})
    with pytest.raises(EmmaError, match="someone else"):
        world.admin("people.bind", name="Bob", channel="email", subject=address)
    world.admin("people.unbind", name="Alice", channel="email", subject=address)
    assert alice.complete("hi", via="email").status_code == 403
    world.admin("people.bind", name="Bob", channel="email", subject=address)
    assert "keeps bees" not in alice.say("hi", via="email")
    assert "keeps bees" in alice.say("hi")
    assert not [path for path in world.folder.rglob("*") if "example.com" in path.name]


def test_suspension_and_revocation_hold_at_once(world, alice):
    for via in SURFACES:
        alice.say("hi", via=via)
    world.admin("people.suspend", name="alice")
    assert {alice.complete("hi", via=via).status_code for via in SURFACES} == {403}
    world.admin("people.resume", name="alice")
    alice.say("hi")
    world.admin("keys.revoke", key_id=world.admin("keys.listing")[0]["id"])
    assert alice.complete("hi").status_code == 401


@pytest.mark.parametrize("calls", [(), [("search_conversations", {"words": "x"})]])
def test_a_turn_under_way_stops_when_its_caller_is_suspended(world, alice, model, calls):
    gate = threading.Event()
    model.will(Reply("" if calls else "the answer", calls, gate=gate))
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(alice.complete, "hi")
        eventually(lambda: model.requests)
        world.admin("people.suspend", name="Alice")
        gate.set()
    assert turn.result().status_code == 403
    assert len(model.requests) == 1


def test_refusals_are_audited_as_bounded_counts_without_content(world, alice):
    for _ in range(30):
        world.stranger().complete("my secret plan", via="telegram")
    refusals = [entry for entry in world.admin("audit.listing", limit=100) if entry["action"] == "refused"]
    assert sum(entry["details"].pop("count") for entry in refusals) == 30
    assert {str(entry["details"]) for entry in refusals} == {"{'channel': 'telegram', 'reason': 'unknown_account'}"}
    assert len(refusals) <= 2


def test_the_operator_alone_changes_a_clearance(world, alice):
    defaults = {via: alice.say("/whoami", via=via).split("`")[1] for via in SURFACES}
    assert defaults == dict.fromkeys(SURFACES, "open") | dict.fromkeys(("api", "openwebui", "voice"), "sensitive")
    world.admin("keys.set_clearance", target="telegram", clearance="private")
    assert "`private` clearance" in alice.say("/whoami", via="telegram")
    with pytest.raises(EmmaError, match="clearance is open"):
        world.admin("keys.set_clearance", target="telegram", clearance="forbidden")
