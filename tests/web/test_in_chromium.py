import re
from pathlib import Path

from playwright.sync_api import expect

from emma.app.selftest.model import Reply
from tests.web.visitors import login_link

HOSTILE = """"'></textarea></title><img id=pwn src=x onerror=alert(1)>{{7*7}}&amp;"""
LONG = HOSTILE + "W" * 25


def sign_in(page, link):
    page.goto(link)
    expect(page.get_by_role("button", name="Sign in")).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Enter")


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).first.click()
    check(page)


def follow(page, name):
    link = page.get_by_role("link", name=name).first
    if not link.is_visible():
        page.get_by_role("button", name="Menu").click()
    with page.expect_navigation():
        link.click()
    check(page)


def check(page):
    """Nothing was injected, nothing sticks out of a phone's screen, and every control has a name."""
    faults = page.evaluate("""() => ({
        injected: !!document.querySelector("#pwn"),
        too_wide: document.documentElement.scrollWidth > innerWidth,
        unnamed: [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
            .some((field) => !field.labels.length && !field.ariaLabel),
    })""")
    assert not any(faults.values()), (page.title(), faults)


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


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
    expect(page.get_by_role("alert")).to_contain_text("A role is")

    press(page, "Make an invitation")
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    newcomer = world.stranger()
    assert "Welcome" in newcomer.say(page.locator(".secret code").inner_text(), via="telegram")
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
    expect(page.locator(".mine p")).to_have_text(HOSTILE)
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
    assert (download.value.url, Path(download.value.path()).read_text()) == (url, file["text"])


def test_another_local_port_is_not_sent_the_session_cookie(world, alice, page):
    sign_in(page, world.admin("console.link"))
    console = page.url
    sign_in(page, login_link(alice))

    for path in ("/", "/console/", "/me/", "/login"):
        assert "cookie" not in page.goto(world.url("api") + path).request.all_headers()
    assert re.fullmatch(r"emma_session=\w+", page.goto(console).request.all_headers()["cookie"])
