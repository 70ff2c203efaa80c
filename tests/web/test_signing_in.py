import httpx
import pytest

from tests.helpers import files_holding, later
from tests.web.visitors import Visitor, login_link


def test_a_link_is_spent_once_and_never_by_a_get(world, alice):
    link = login_link(alice)
    for method in ("GET", "HEAD", "GET"):
        preview = world.http.request(method, link)
        assert (preview.status_code, "set-cookie" in preview.headers, "Alice" in preview.text) == (200, False, False)

    assert "Alice" in Visitor(link).read()
    assert world.http.post(link).status_code == world.http.get(link).status_code == 404


def test_links_and_sessions_expire_and_only_their_hashes_are_stored(world, alice):
    link, visitor = login_link(alice), Visitor.by_chat(alice)
    for secret in (link.rpartition("/")[2], *visitor.http.cookies.values()):
        assert not files_holding(world.folder, secret)
    cookie = {"Cookie": f"emma_session={visitor.http.cookies['emma_session']}"}

    world.restart()
    with later(minutes=11):
        assert world.http.post(link).status_code == 404
        assert world.http.get(visitor.root, headers=cookie).status_code == 200
    with later(days=8):
        assert world.http.get(visitor.root, headers=cookie).status_code == 401


def test_a_session_follows_its_accounts_clearance_and_binding(world, alice, bob):
    url = alice.request("POST", "/v1/downloads", {"filename": "diary.txt", "text": "a"}).json()["url"]
    visitor, account = (
        Visitor.by_chat(alice, "telegram"),
        {"channel": "telegram", "subject": alice.subjects["telegram"]},
    )
    assert "diary.txt" not in visitor.read("files")

    world.admin("keys.set_clearance", target="telegram", clearance="private")
    assert "diary.txt" in visitor.read("files")
    assert visitor.http.get(url).status_code == 200

    world.admin("people.unbind", name="Alice", **account)
    world.admin("people.bind", name="Bob", **account)
    assert (visitor.get().status_code, visitor.http.get(url).status_code) == (401, 404)


def test_a_personal_key_signs_in_until_its_owner_is_suspended(world, alice):
    with httpx.Client(base_url=world.url("public"), follow_redirects=True, trust_env=False) as browser:
        for wrong in ("", "emma_wrong", world.gateway_key):
            assert browser.post("/login", data={"key": wrong}).status_code == 401
        page = browser.post("/login", data={"key": f" {alice.key}\n"})
        assert "Alice" in page.text

        world.admin("people.suspend", name="Alice")
        assert browser.get(page.url).status_code == 401


def test_neither_the_address_nor_the_files_cookie_opens_the_page(world, alice, bob):
    visitor = Visitor.by_chat(alice)
    files = visitor.http.cookies["emma_files"]

    assert visitor.get().status_code == 200
    assert world.http.get(visitor.root).status_code == 401
    assert Visitor.by_chat(bob).http.get(visitor.root).status_code == 401
    assert (
        world.http.get(visitor.root, headers={"Cookie": f"emma_files={files}; emma_session={files}"}).status_code == 401
    )


def test_a_persons_sign_in_is_no_good_at_the_console(world, alice):
    visitor, public, console = Visitor.by_chat(alice), world.url("public"), world.url("console")
    cookie = {"Cookie": f"emma_session={visitor.http.cookies['emma_session']}"}
    at_console = visitor.root.replace(f"{public}/me", f"{console}/console")

    assert world.http.get(at_console, headers=cookie).status_code == 401
    assert world.http.post(login_link(alice).replace(public, console)).status_code == 404
    assert world.http.post(world.admin("console.link").replace(console, public)).status_code == 404
    operator = Visitor.operator(world)
    assert operator.get().status_code == 200
    assert operator.http.get(operator.root.replace(console, public)).status_code == 404


def test_a_form_from_another_site_or_port_does_nothing(world, alice):
    operator = Visitor.operator(world)
    for forged in (
        operator.post("people/add", name="Eve", csrf="é"),
        operator.post("people/add", {"Origin": world.url("public")}, name="Eve"),
        operator.post("people/add", {"Origin": "null"}, name="Eve"),
        operator.post("people/add", {"Sec-Fetch-Site": "same-site"}, name="Eve"),
        world.http.post(login_link(alice), headers={"Origin": "https://example.com"}),
    ):
        assert forged.status_code == 403
    operator.post("people/add", {"Origin": world.url("console")}, name="Carol")

    assert [person["name"] for person in world.admin("people.listing")] == ["Alice", "Carol"]


def test_pages_answer_only_under_their_own_names(start_world):
    world = start_world(EMMA_PUBLIC_URL="https://emma.example.com/home")
    link = login_link(world.add_person("Alice"))
    proxied = {"Host": "emma.example.com", "Origin": "https://emma.example.com"}
    entered = world.http.post(link.replace("https://emma.example.com/home", world.url("public")), headers=proxied)

    assert entered.headers["location"].startswith("/home/me/")
    assert all("Secure" in cookie and "Path=/home/" in cookie for cookie in entered.headers.get_list("set-cookie"))
    assert world.http.get(world.url("public"), headers={"Host": "other.example.com"}).status_code == 421
    assert world.http.get(world.url("console"), headers=proxied).status_code == 421


@pytest.mark.parametrize("public_url", ["", "https://emma.example.com"])
def test_only_a_browser_is_sent_on_to_localhost_and_only_until_emma_has_an_address(start_world, public_url):
    world, browsing = start_world(EMMA_PUBLIC_URL=public_url), {"Sec-Fetch-Mode": "navigate"}
    for url in (f"{world.url('public')}{path}" for path in ("/", "/login/a", "/join/a", "/files/a?b=c", "/me/")):
        named = url.replace("127.0.0.1", "localhost")
        assert world.http.get(url, headers=browsing).headers.get("location") == (None if public_url else named)
        assert not (world.http.get(url).is_redirect or world.http.get(named, headers=browsing).is_redirect)
    assert not world.http.get(world.url("console"), headers=browsing).is_redirect


def test_signing_out_ends_the_session_and_can_end_the_others(alice, bob):
    here, there, bobs = Visitor.by_chat(alice), Visitor.by_chat(alice, "line"), Visitor.by_chat(bob)
    here.do("access/others")
    assert [visitor.get().status_code for visitor in (here, there, bobs)] == [200, 401, 200]

    here.post("sign-out")
    assert here.get().status_code == 401


def test_the_command_prints_a_link_while_the_daemon_runs(world, run_emma, tmp_path):
    assert "Overview" in Visitor(run_emma(world.folder, "console").stdout.strip()).read()
    assert "emma serve" in run_emma(tmp_path, "console", ok=False).stderr
