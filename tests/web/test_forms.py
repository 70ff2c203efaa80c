"""The traps that every form is kept from."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.web.visitors import Visitor, fields_of, login_link, text_of


@pytest.fixture
def owner(alice):
    return Visitor.by_chat(alice)


@pytest.fixture
def operator(world):
    return Visitor.operator(world)


def twice(visitor, page, action, **typed):
    """Sends a page's form twice at once and once more, and returns the last page."""
    fields = fields_of(visitor.http.get(visitor.root + page).text, action) | typed
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: visitor.post(action, **fields), range(2)))
    last = visitor.post(action, **fields).raise_for_status().text
    assert "notice failed" not in last
    return text_of(last)


def test_a_double_tap_has_one_effect_and_succeeds(world, alice, owner, operator):
    assert "Added" in twice(operator, "people", "people/add", name="Carol")
    assert "emma_" in twice(operator, f"people?id={alice.id}", "people/key")
    assert [key["name"] for key in world.admin("keys.listing")].count("Alice") == 2

    alice.say("/share The bins go out on Tuesdays")
    assert "Published" in twice(operator, "knowledge", "knowledge/approve")
    assert "You are erased" in twice(owner, "data", "data/erase", word="erase")
    (carol,) = world.admin("people.listing")
    assert "are erased" in twice(operator, f"people?id={carol['id']}", "people/erase", word="erase")


def test_a_double_tap_signs_in_but_the_link_is_spent_for_any_other_browser(world, alice):
    link = login_link(alice)
    mine, theirs = (fields_of(world.http.get(link).text, "") for _ in range(2))
    first, second = (httpx.post(link, data=mine, trust_env=False) for _ in range(2))

    assert (second.status_code, second.cookies["emma_session"]) == (303, first.cookies["emma_session"])
    assert httpx.post(link, data=theirs, trust_env=False).status_code == 404


def test_a_second_sign_in_ends_the_browsers_first_so_signing_out_ends_all(world, alice, owner):
    url = alice.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "a"}).json()["url"]
    elsewhere, second = Visitor.by_chat(alice), owner.http.post(login_link(alice))
    assert (owner.get().status_code, owner.http.get(url).status_code) == (401, 200)

    left = owner.http.post(f"{second.url}sign-out", data=fields_of(second.text, "sign-out"))
    assert (left.url.path, owner.http.get(url).status_code, elsewhere.get().status_code) == ("/", 404, 200)
    assert owner.http.get(second.url).status_code == 401


def test_a_refused_form_keeps_what_was_typed_but_no_password(owner, operator):
    typed = {"timezone": "Atlantis", "about": '</textarea>"a" & b\nc', "tone": "dry"}
    page = owner.post("profile/save", **typed).text
    assert typed.items() <= fields_of(page, "profile/save").items()
    assert '<option value="Europe/Oslo">' in page

    assert fields_of(operator.post("keys/gateway", name="", voice="on").text, "keys/gateway")["voice"] == "on"
    assert "quince" not in owner.post("tools/connect", name="none", secret="quince").text


def test_an_address_that_leads_nowhere_gives_a_page(world, owner):
    public, console = world.url("public"), world.url("console")
    for url in (f"{public}/me/", f"{public}/files/", f"{public}/x", f"{console}/console", f"{owner.root}sign-out"):
        page = world.http.get(url)
        assert (page.status_code, "<h1>" in page.text) == (404, True)
    assert world.http.post(f"{public}/x").json()["error"]["code"] == "not_found"
