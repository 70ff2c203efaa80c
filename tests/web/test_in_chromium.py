"""Whole journeys through the pages, in one real browser."""

import io
import re
import threading
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from emma.app.selftest.model import Reply
from emma.app.selftest.world import free_ports
from emma.models.transcription.audio import decode
from emma.models.transcription.speech import Speech
from tests.features.tools.test_oauth import accounts  # noqa: F401
from tests.web.browsing import check, follow, open_menu, press, say, serious_findings, shows, sign_in, tab_to
from tests.web.nginx import nginx
from tests.web.visitors import Visitor, login_link

HOSTILE = """"'></textarea></title><img id=pwn src=x onerror=alert(1)>{{7*7}}&amp;"""
LONG = HOSTILE + "W" * 25


def test_the_console_runs_a_household_with_hostile_text_in_every_field(world, page):
    sign_in(page, world.admin("console.link"))
    follow(page, "People")
    page.get_by_label("A new person’s name").fill(LONG)
    press(page, "Add")
    shows(page, LONG)
    page.get_by_label("Channel").select_option("voice")
    page.get_by_label("User id or address").fill(subject := HOSTILE.replace(" ", "/"))
    press(page, "Bind")
    shows(page, subject)
    page.get_by_label("Role").fill(HOSTILE)
    press(page, "Set")
    expect(page.get_by_label("Role")).to_have_value(HOSTILE)
    expect(page.get_by_role("alert")).to_contain_text("A role is")

    press(page, "Make an invitation")
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    newcomer = world.stranger()
    assert "Welcome" in newcomer.say(page.locator(".secret code").first.inner_text(), via="telegram")
    newcomer.say(f"/share {HOSTILE}", via="telegram")

    follow(page, "Access")
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    page.get_by_label("Voice", exact=True).check()
    press(page, "Make its key")
    shows(page, HOSTILE)
    page.get_by_label("Clearance of line").select_option("private")
    press(page, "Set")
    assert {"channel": "line", "clearance": "private"} in world.admin("keys.clearances")

    follow(page, "Rules")
    page.get_by_label("The rules").fill(f"{HOSTILE}\nBe brief.")
    press(page, "Save as a new version")
    expect(page.locator("ins").first).to_have_text(f"+{HOSTILE}")
    assert page.get_by_label("The rules").input_value() == world.services.rules.text == f"{HOSTILE}\nBe brief."

    follow(page, "Knowledge")
    expect(page.locator("blockquote")).to_have_text(HOSTILE)
    page.locator(".stack").get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Text").fill(f"{HOSTILE} Write to ola@example.com.")
    press(page, "Check and add")
    expect(page.locator("mark").first).to_have_text("[REDACTED:EMAIL]")

    for section in ("Channels", "Usage", "Overview", "Audit log"):
        follow(page, section)
    press(page, "Verify the chain")
    shows(page, "The chain is whole")


def test_the_own_page_shows_hostile_text_as_text(world, model, page):
    person = world.add_person(HOSTILE)
    model.will(Reply(calls=[("make_file", {"filename": "<img id=pwn>.html", "text": "a", "public": True})]), LONG)
    person.say(HOSTILE)
    person.say(f"/reminders add tomorrow 9:00 {LONG}")
    segment = dict.fromkeys(("id", "speaker", "text"), HOSTILE)
    person.request("POST", "/v1/segments", {"session_id": HOSTILE, "segments": [segment]}).raise_for_status()
    person.request("POST", "/v1/entities", {"type": HOSTILE, "name": HOSTILE, "pending": True}).raise_for_status()

    sign_in(page, login_link(person))
    model.will(f"{LONG}\n\n```{HOSTILE}\n{HOSTILE}\n```\n![a](http://192.0.2.1/a.png)")
    say(page, LONG)
    expect(page.locator("pre")).to_have_text(HOSTILE)
    check(page)
    follow(page, "Memory")
    page.get_by_label("Something to remember").fill(LONG)
    press(page, "Save")
    shows(page, LONG)
    page.get_by_label("Search everything").fill(HOSTILE)
    press(page, "Search")
    expect(page.get_by_label("Search everything")).to_have_value(HOSTILE)
    follow(page, "Transcripts")
    shows(page, HOSTILE)
    press(page, "Forget")
    shows(page, "Nothing here yet")

    follow(page, "Proposals")
    shows(page, HOSTILE)
    press(page, "Go ahead")
    shows(page, "Anyone who has this link")
    follow(page, "Conversations")
    follow(page, HOSTILE)
    expect(page.locator(".mine p")).to_contain_text(HOSTILE)
    follow(page, "Reminders")
    shows(page, LONG)
    follow(page, "Profile")
    for label in ("What to call you", "About you"):
        page.get_by_label(label).fill(HOSTILE)
    press(page, "Save")
    expect(page.get_by_label("About you")).to_have_value(HOSTILE)
    for section in ("Tools", "Access", "Your data", "Files"):
        follow(page, section)
    shows(page, "<img id=pwn>.html")


def test_a_private_page_of_html_is_saved_and_not_run(world, alice, page):
    file = {"filename": "page.html", "text": "<script>alert(1)</script>"}
    url = alice.request("POST", "/v1/downloads", file).json()["url"]
    page.goto(url)
    shows(page, "No file here")

    sign_in(page, login_link(alice))
    follow(page, "Files")
    with page.expect_download() as download:
        page.get_by_role("link", name="page.html").click()
    assert Path(download.value.path()).read_text() == file["text"]


def test_another_local_port_is_not_sent_the_session_cookie(world, alice, page):
    sign_in(page, world.admin("console.link"))
    console = page.url
    sign_in(page, login_link(alice))

    for path in ("/", "/console/", "/me/", "/login"):
        for host in ("127.0.0.1", "localhost"):
            other_port = world.url("api").replace("127.0.0.1", host)
            assert "cookie" not in page.goto(other_port + path).request.all_headers()
    assert re.fullmatch(r"emma_session=\w+", page.goto(console).request.all_headers()["cookie"])


def picture():
    Image.new("RGB", (300, 200), "gold").save(content := io.BytesIO(), "PNG")
    return {"name": "bike.png", "mimeType": "image/png", "buffer": content.getvalue()}


def authenticator_for(page):
    """Gives the browser a device that keeps passkeys, and returns a function that lists them."""
    tools = page.context.new_cdp_session(page)
    tools.send("WebAuthn.enable")
    abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    options = {"protocol": "ctap2", "transport": "internal", **abilities}
    device = tools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    return lambda: tools.send("WebAuthn.getCredentials", device)["credentials"]


@pytest.mark.parametrize("screen", ["phone", "desktop"])
def test_a_whole_chat_by_the_keyboard(model, alice, open_page, screen):
    page = open_page(screen)
    messages, keyboard = page.locator(".messages > li"), page.keyboard

    def push(name, role="button", key="Shift+Tab"):
        tab_to(page, page.get_by_role(role, name=name).last, key)
        keyboard.press("Enter")

    sign_in(page, login_link(alice))
    expect(page.get_by_label("Message Emma")).to_be_focused()
    model.will(Reply(["Once upon a **time**. "], gate=threading.Event()), "```sh\nls\n```")
    keyboard.type("Tell a story")
    keyboard.press("Enter")
    expect(page.locator(".writing strong")).to_have_text("time")
    push("Stop", key="Tab")
    shows(page, "(Stopped.)")
    push("Answer again")
    expect(page.locator("pre")).to_have_text("ls")
    expect(messages).to_have_count(2)

    model.will(Reply("no", status=400), Reply(calls=[("propose_memory", {"text": "I keep bees"})]), "Noted")
    keyboard.type("I keep bees")
    keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Message Emma")).to_have_value("I keep bees")
    push("Try again")
    push("Go ahead", key="Tab")
    shows(page, "Saved as private")

    with page.expect_navigation():
        push("New chat", "link")
    expect(page.get_by_label("Message Emma")).to_be_focused()
    with page.expect_navigation():
        push("Tell a story", "link")
    expect(messages).to_have_count(4)
    if screen == "phone":
        push("Menu")
    with page.expect_navigation():
        push("Memory", "link", "Tab")
    shows(page, "I keep bees")


def test_a_photo_dictation_a_model_and_a_reload_in_mid_reply(start_world, page, monkeypatch):
    heard = []

    async def ask_server(server, name, filename, content, *_):
        heard.append(content)
        return Speech("What colour is it?")

    monkeypatch.setattr("emma.models.transcription.transcriber.ask_server", ask_server)
    world = start_world(EMMA_TRANSCRIPTION="whisper")
    world.admin("models.add", name="big")
    sign_in(page, login_link(world.add_person("Alice")))
    with page.expect_response("**/chat/model"):
        page.get_by_label("Model").select_option("big")
    page.get_by_label("Attach photos or files").set_input_files(picture())
    expect(page.locator(".chip canvas")).to_be_visible()
    page.get_by_role("button", name="Dictate").click()
    shows(page, "Listening")
    page.wait_for_timeout(500)
    page.get_by_role("button", name="Dictate").click()
    expect(page.get_by_label("Message Emma")).to_have_value("What colour is it?")
    assert decode(heard[0])

    world.model.will(Reply(["It is gold. "], gate=(gate := threading.Event())))
    page.get_by_role("button", name="Send").click()
    shows(page, "It is gold")
    page.reload()
    expect(page.locator(".writing")).to_contain_text("It is gold")
    gate.set()
    expect(page.locator(".mine img")).to_have_js_property("naturalWidth", 300)
    expect(page.locator(".messages > li")).to_have_count(2)
    assert [request["model"] for request in world.model.requests] == ["big"]


def test_someone_joins_with_only_a_browser_and_comes_back_with_a_passkey(world, model, open_page):
    world.admin("people.add", names=["Carol"])
    link = world.admin("channels.browser_link", code=world.admin("people.invite", name="Carol"))
    page, start = open_page(timezone_id="Asia/Taipei"), link.partition("/join")[0]
    passkeys = authenticator_for(page)
    sign_in(page, link, "Join")
    follow(page, "Add a passkey")
    press(page, "Add a passkey")
    shows(page, "The passkey is added")
    assert "CST" in page.locator("main").inner_text()
    assert len(passkeys()) == 1
    page.goto(start)
    shows(page, "Hello, Carol")

    press(page, "Sign out")
    with page.expect_request("**/login/by/passkey") as sent:
        press(page, "Sign in with a passkey")
    shows(page, "Hello, Carol")
    replayed = sent.value.post_data_json | {"once": "other"}
    assert world.http.post(sent.value.url, data=replayed, headers={"Origin": start}).status_code == 401

    (account,) = world.admin("people.listing")[0]["bindings"]
    world.admin("people.unbind", name="Carol", channel="browser", subject=account["subject"])
    page.reload()
    press(page, "Sign in with a passkey")
    shows(page, "not accepted")


def test_the_first_person_comes_back_with_a_passkey_and_their_links_open(world, alice, accounts, page):  # noqa: F811
    authenticator_for(page)
    sign_in(page, world.admin("first_run.chat_link", key=alice.key))
    follow(page, "Add a passkey")
    press(page, "Add a passkey")
    page.context.clear_cookies()  # As a week does
    page.goto(world.url("public"))
    press(page, "Sign in with a passkey")
    shows(page, "Hello, Alice")

    # These two lead to 127.0.0.1, which has none of the browser's cookies.
    url = alice.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "quince"}).json()["url"]
    with page.expect_download() as download:
        page.evaluate("url => { location = url }", url)
    assert (url.startswith("http://127.0.0.1:"), Path(download.value.path()).read_text()) == (True, "quince")
    accounts.at_the_keyboard = "alice"
    follow(page, "Tools")
    press(page, "Sign in")
    assert serious_findings(page) == []
    page.locator("a[href*='/authorize']").click()
    shows(page, "You are signed in to wiki")


def test_a_passkey_has_the_clearance_of_the_sign_in_that_added_it_until_it_is_removed(alice, bob, open_page):
    page = open_page()
    authenticator_for(page)
    sign_in(page, login_link(alice))
    follow(page, "Access")
    press(page, "Add a passkey")
    passkey_id = page.locator("form[action$=remove_passkey] [name=id]").input_value()
    assert "no such passkey" in Visitor.by_chat(bob).fails("access/remove_passkey", id=passkey_id)
    assert "opens more" in Visitor.by_chat(alice, "telegram").fails("access/remove_passkey", id=passkey_id)
    press(page, "Remove")
    press(page, "Sign out")
    press(page, "Sign in with a passkey")
    shows(page, "not accepted")

    page = open_page()
    authenticator_for(page)
    sign_in(page, login_link(alice, "telegram"))
    follow(page, "Access")
    press(page, "Add a passkey")
    press(page, "Sign out")
    press(page, "Sign in with a passkey")
    expect(page.locator(".who")).to_contain_text("open clearance")


def test_signing_in_chatting_and_opening_a_file_through_an_https_proxy_with_a_prefix(start_world, open_page, tmp_path):
    (port,) = free_ports(1)
    world = start_world(EMMA_PUBLIC_URL=f"https://emma.test:{port}/emma")
    page, asked = open_page(ignore_https_errors=True), []
    page.on("request", lambda request: asked.append(request.url))
    with nginx(tmp_path, port, world.services.settings.public_port):
        sign_in(page, login_link(world.add_person("Alice")))
        file = Reply(calls=[("make_file", {"filename": "plan.txt", "text": "Leave at six"})])
        world.model.will(file, Reply(["Here it is. "], gate=(gate := threading.Event())))
        large = {"name": "a.png", "mimeType": "image/png", "buffer": picture()["buffer"] + bytes(2_000_000)}
        page.get_by_label("Attach photos or files").set_input_files(large)
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".writing")).to_contain_text("Here it is")  # So the proxy holds no stream back
        gate.set()
        with page.expect_download() as download:
            page.locator(".markdown a").click()
        assert Path(download.value.path()).read_text() == "Leave at six"
        assert all(cookie["secure"] and cookie["path"].startswith("/emma/") for cookie in page.context.cookies())

        press(page, "Sign out")
        page.goto(download.value.url)
        shows(page, "No file here")
    assert all(url.startswith(f"https://emma.test:{port}/emma/") for url in asked)


@pytest.mark.parametrize(("screen", "colours"), [("phone", "dark"), ("desktop", "light")])
def test_axe_finds_nothing_serious_on_any_page(world, model, alice, open_page, screen, colours):
    page, found = open_page(screen, color_scheme=colours, reduced_motion="reduce"), []
    for command in ("/remember I keep bees", "/reminders add tomorrow 9:00 Dentist", "/share Bins go out on Tuesdays"):
        alice.say(command)
    for command in ("/spaces new family", "/spaces note family The key is under the mat", "/list shopping add milk"):
        alice.say(command)
    alice.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "a", "mode": "public"})

    def visit_each(*addresses):
        for address in addresses:
            page.goto(address)
            found.extend(serious_findings(page))

    def sections():
        open_menu(page)
        expect(page.locator(".side nav a").last).to_be_in_viewport()
        found.extend(serious_findings(page))
        return page.locator(".side nav a").evaluate_all("links => links.map((link) => link.href)")

    invitation = world.admin("channels.browser_link", code=world.admin("people.invite", name="Alice"))
    visit_each(world.url("public"), world.url("console"), invitation, link := login_link(alice))
    sign_in(page, link)
    model.will(
        Reply(calls=[("propose_memory", {"text": "a"})]), "# Bees\n[a](https://a.example)\n```\na\n```\n|a|\n|-|"
    )
    say(page, "Do I keep bees?")
    found += serious_findings(page)
    visit_each(page.url.replace("chat?", "conversations?"), *sections())
    follow(page, "Spaces")
    follow(page, "family")
    found += serious_findings(page)

    sign_in(page, world.admin("console.link"))
    person = f"{page.url}people?id={alice.id}"
    visit_each(*sections()[1:], person)
    press(page, "Make an invitation")
    assert found + serious_findings(page) == []
