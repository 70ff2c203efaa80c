"""The traps that pages are kept from, met in a real browser: by touch on a phone, and by the keyboard at a desk.

The tests of one screen share a daemon, so each has people of its own.
"""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from emma.app.selftest.model import Reply
from emma.app.selftest.world import World
from tests.channels.fakes.telegram import FakeTelegram, error
from tests.helpers import eventually
from tests.web.browsing import User, sign_in
from tests.web.conftest import SCREENS
from tests.web.visitors import Visitor, login_link


@pytest.fixture(scope="module", params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture(scope="module")
def telegram(screen):
    with FakeTelegram() as telegram:
        yield telegram


@pytest.fixture(scope="module")
def world(telegram, tmp_path_factory):
    with World(tmp_path_factory.mktemp("emma"), **telegram.settings) as world:
        yield world


@pytest.fixture
def user(open_page, screen):
    is_phone = screen == "phone"
    options = {"has_touch": is_phone, "is_mobile": is_phone, "permissions": ["clipboard-read", "clipboard-write"]}
    return User(open_page(screen, timezone_id="Europe/Oslo", reduced_motion="reduce", **options), not is_phone)


@pytest.fixture
def operator(world, user):
    sign_in(user.page, world.admin("console.link"))
    return user


def visit(user, person, section):
    sign_in(user.page, login_link(person))
    user.go_to(section)


def open_person(operator, name):
    operator.go_to("People")
    operator.follow(name)


def test_a_refused_profile_keeps_what_was_typed_and_times_are_in_its_zone(world, user):
    visit(user, mei := world.add_person("Mei"), "Profile")
    user.type("Time zone", "Atlantis")
    user.type("About you", about := "I keep bees,\nand hens")
    user.press("Save")
    user.fails("must be a zone or a city")
    expect(user.field("About you")).to_have_value(about)
    expect(user.field("Time zone")).to_have_value("Atlantis")
    assert "Europe/Oslo" in user.field("Time zone").evaluate("field => [...field.list.options].map((o) => o.value)")
    user.finds_it_accessible()
    for typed, zone in (("Oslo", "Europe/Oslo"), ("Asia/Taipei", "Asia/Taipei")):
        user.type("Time zone", typed)
        user.press("Save")
        expect(user.field("Time zone")).to_have_value(zone)

    mei.say("/reminders add tomorrow 9:00 Dentist")
    user.go_to("Reminders")
    user.sees("Times are in Asia/Taipei")
    user.sees(re.compile(r"\b0?9:00(\sAM)? CST"), user.row("Dentist"))


def test_a_profile_left_open_warns_and_loses_neither_value(world, user):
    visit(user, ola := world.add_person("Ola"), "Profile")
    ola.request("PATCH", "/v1/profile", {"tone": "newer tone", "about": "newer about"})
    user.type("About you", "typed about")
    user.press("Save")
    user.fails(re.compile("changed elsewhere.*newer about", re.S))
    assert ola.request("GET", "/v1/profile").json()["about"] == "newer about"

    user.press("Save")
    user.succeeds("Saved.")
    assert {"tone": "newer tone", "about": "typed about"}.items() <= ola.request("GET", "/v1/profile").json().items()


def test_rules_are_neither_cut_nor_saved_over_newer_ones(world, operator):
    operator.go_to("Rules")
    operator.type("The rules", "x" * 20_809)
    operator.press("Save as a new version")
    operator.fails("20,000")
    assert len(operator.field("The rules").input_value()) == 20_809

    world.admin("rules.replace", text="Newer rules")
    operator.type("The rules", "Mine")
    operator.press("Save as a new version")
    operator.fails("Newer rules")
    assert (world.services.rules.text, operator.field("The rules").input_value()) == ("Newer rules", "Mine")
    operator.finds_it_accessible()


def test_a_double_tap_in_the_console_has_one_effect_and_an_erasure_leaves_the_totals(world, operator):
    operator.go_to("People")
    operator.type("A new person’s name", "Carol")
    operator.press_twice("Add")
    operator.succeeds("Added")
    operator.press_twice("Make a key")
    operator.succeeds("emma_")
    assert [key["name"] for key in world.admin("keys.listing")].count("Carol") == 1
    operator.finds_it_accessible()

    carol = world.stranger("Carol")
    carol.key = operator.page.locator(".secret code").inner_text()
    carol.say("hi")
    carol.say("/share The bins go out on Tuesdays")
    operator.go_to("Knowledge")
    operator.press_twice("Publish", operator.row("Tuesdays"))
    operator.succeeds("Published")

    turns = world.admin("usage.by_day")[-1]["turns"]
    open_person(operator, "Carol")
    operator.type("Type “erase” to confirm", "erase")
    operator.press_twice("Erase")
    operator.succeeds("are erased")
    operator.go_to("Overview")
    expect(operator.page.get_by_role("link", name="Turns today").locator("b")).to_have_text(str(turns))
    assert turns > 0


def test_a_double_tap_signs_in_and_erases(world, user):
    user.page.goto(login_link(world.add_person("Dan")))
    user.press_twice("Sign in")
    user.go_to("Your data")
    user.type("Type “erase” to confirm", "erase")
    user.press_twice("Erase everything")
    user.sees("You are erased")
    user.finds_it_accessible()


def test_signing_out_after_two_sign_ins_leaves_nothing_open_and_every_address_is_a_page(world, user):
    eva, page = world.add_person("Eva"), user.page
    url = eva.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "a"}).json()["url"]
    visit(user, eva, "Files")
    first, first_tab = page.url, User(page.context.new_page(), user.by_keyboard)
    first_tab.page.goto(first)
    sign_in(page, login_link(eva))
    second = page.url
    with first_tab.page.expect_download():
        first_tab.use(first_tab.page.get_by_role("link", name="a.txt"))

    user.open_menu()
    user.press("Sign out")
    public = world.url("public")
    for address in (page.url, first, second, f"{second}sign-out", f"{public}/me/"):
        page.goto(address)
        user.sees("Sign in to Emma")
    for address, title in (
        (url, "No file here"),
        (f"{public}/files/", "No file here"),
        (f"{public}/x", "No page here"),
    ):
        page.goto(address)
        user.sees(title)
        user.finds_it_accessible()


def test_rejecting_leaves_a_reminder_waiting_and_a_refusal_looks_like_one(world, user):
    fay = world.add_person("Fay")
    fay.request("POST", "/v1/entities", {"type": "person", "name": "Halvorsen", "sensitivity": "sensitive"})
    file = ("make_file", {"filename": "a.txt", "text": "Halvorsen is ill", "public": True})
    world.model.will(Reply(calls=[file, ("propose_memory", {"text": "I keep bees"})]), "Here")
    fay.say("I keep bees. Make it public")
    visit(user, fay, "Proposals")
    elsewhere = Visitor.by_chat(fay)
    reminder = {"name": "quince", "schedule": "2h", "no_agent": True, "deliver": "local"}
    job = fay.request("POST", "/api/jobs", reminder).json()["job"]
    fay.request("POST", f"/api/jobs/{job['id']}/run")
    eventually(lambda: fay.request("GET", f"/api/jobs/{job['id']}").json()["job"]["last_run_at"])

    user.press("Go ahead", user.row("a.txt"))
    user.fails("cannot be shown")
    user.finds_it_accessible()
    user.press("Reject", user.row("a.txt"))
    elsewhere.do("proposals/reject", id=user.row("bees").locator("[name=id]").first.input_value())
    user.press("Go ahead", user.row("bees"))
    user.fails("no longer waiting")

    user.go_to("Chat")
    user.type("Message Emma", "hi")
    user.use(user.button("Send"))
    user.sees("quince")


def test_a_document_that_is_not_published_looks_like_a_failure_and_nothing_is_cut_unsaid(world, operator, monkeypatch):
    monkeypatch.setattr(world.model, "behave", lambda body: "I cannot say")
    operator.go_to("Knowledge")
    operator.type("Name", "x" * 201)
    assert "200" in operator.field("Name").evaluate("field => field.value.length > 200 && field.validationMessage")
    operator.type("Name", "board")
    operator.type("Text", "**STRICTLY CONFIDENTIAL**")
    operator.press("Check and add")
    operator.fails("Not published. It is withheld")

    operator.follow("All documents")
    operator.type("Name", "gate")
    operator.type("Text", "The gate sticks in winter. " * 200)
    operator.press("Check and add")
    operator.fails("Not published. It is held")
    operator.finds_it_accessible()
    operator.follow("All documents")
    operator.follow("Read all 5,399 characters")
    assert operator.page.locator("main").inner_text().count("The gate sticks") == 200


def test_a_failing_send_is_undelivered_until_it_goes_and_a_suspension_holds_it_no_longer_than_it_lasts(
    world, telegram, operator, monkeypatch
):
    monkeypatch.setattr("emma.channels.outbox.backoff", lambda failures: 3000)
    chat, health = world.add_person("Gus").subjects["telegram"], operator.row("Telegram").first.locator(".tag")

    def until_a_delivery(holds):
        eventually(lambda: any(map(holds, world.admin("channels.deliveries"))))

    world.model.will("quince")
    telegram.fail("sendMessage", error(502, "Bad Gateway"))
    telegram.say(chat, "hi")
    until_a_delivery(lambda row: row["next_try_at"])
    operator.page.reload()
    operator.follow("Undelivered 1")
    operator.sees("1 try so far, the next at")
    operator.finds_it_accessible()

    telegram.fail("sendMessage", error(502, "Bad Gateway"))
    operator.press("Try now")
    until_a_delivery(lambda row: row["failures"] == 2)
    operator.page.reload()
    expect(health).to_have_text("down")

    world.admin("people.suspend", name="Gus")
    operator.press("Try now")
    until_a_delivery(lambda row: row["state"] == "held")
    open_person(operator, "Gus")
    operator.press("Resume")
    assert eventually(lambda: telegram.texts(chat)) == ["quince"]
    eventually(lambda: not world.admin("channels.deliveries"))
    operator.go_to("Channels")
    expect(health).to_have_text("up")


def test_keys_are_told_apart_by_name_and_last_use(world, operator):
    hal = world.add_person("Hal")
    open_person(operator, "Hal")
    for name in ("laptop", "watch"):
        operator.type("What the key is for", name)
        operator.press("Make a key")
    hal.key = operator.page.locator(".secret code").inner_text()
    link = login_link(hal)

    operator.go_to("Audit log")
    operator.sees("keys.add", operator.row("“laptop”"))
    operator.sees("last used", operator.row("“watch”"))
    sign_in(operator.page, link)
    operator.go_to("Access")
    operator.sees("no use recorded", operator.row("laptop"))
    operator.sees("last used", operator.row("watch"))


def test_a_gateways_clearance_says_what_it_raises_and_can_be_taken_back(world, operator):
    (ida := world.add_person("Ida")).say("/remember my locker code is quince")
    assert "quince" not in ida.say("my locker code?", via="telegram")
    (gateway,) = (key["id"] for key in world.admin("keys.listing") if key["kind"] == "gateway")
    operator.go_to("Access")
    operator.sees(re.compile("Telegram open.*shows them their private notes"), operator.row(gateway))
    for level, is_shown in (("private", True), ("default", False)):
        operator.choose(f"Clearance of key {gateway}", level)
        operator.press("Set", operator.row(gateway))
        assert ("quince" in ida.say("my locker code?", via="telegram")) == is_shown


def test_a_name_may_hold_a_joiner_and_be_changed_and_a_budget_says_what_it_inherits(world, operator):
    operator.go_to("Usage")
    operator.sees("0, or an empty field, means no limit")
    operator.type("Turns a day", "200")
    operator.press("Save")

    operator.go_to("People")
    operator.type("A new person’s name", name := "علی\u200cرضا")
    operator.press("Add")
    operator.sees(name, operator.page.locator("h1"))
    operator.sees(
        "inherits everyone’s limit: 200 turns a day, unlimited tokens a day, unlimited turns at once. 0 means"
    )
    operator.type("Name", "Alireza")
    operator.press("Rename")
    operator.sees("Alireza", operator.page.locator("h1"))


def test_a_refusal_is_counted_once_and_listed_above_its_cause(world, operator):
    jon = world.add_person("Jon")
    assert jon.complete("hi", via="line").status_code == 200
    open_person(operator, "Jon")
    operator.press("Suspend")
    assert jon.complete("hi", via="line").status_code == 403
    operator.go_to("Audit log")
    newest = operator.page.locator(".rows > li")
    operator.sees(re.compile(r"refused.*count 1\b", re.S), newest.nth(0))
    operator.sees("people.suspend", newest.nth(1))


def test_a_search_hit_opens_at_its_message(world, user, monkeypatch):
    monkeypatch.setattr(world.model, "behave", lambda body: "Fine")
    elsewhere = Visitor.by_chat(kim := world.add_person("Kim"))
    for number in range(40):
        elsewhere.say(f"Message {'quince' if number == 33 else number}")
    visit(user, kim, "Conversations")
    user.type("Search what was said", "quince")
    user.press("Search")
    user.follow("Message quince")
    expect(user.page.locator(".mine", has_text="quince")).to_be_in_viewport()
    user.sees("Page 2")


def test_a_file_shows_its_label_and_its_public_link_is_copied_and_withdrawn(world, user):
    (lea := world.add_person("Lea")).request("POST", "/v1/downloads", {"filename": "a.txt", "text": "quince"})
    visit(user, lea, "Files")
    user.sees("only you private")
    user.press("Make public")
    user.use(user.button("Copy", user.row("a.txt")))
    user.sees("Copied")
    assert world.http.get(public := user.page.evaluate("navigator.clipboard.readText()")).text == "quince"
    user.finds_it_accessible()

    user.press("Withdraw the link")
    assert world.http.get(public).status_code == 404
    with user.page.expect_download() as download:
        user.use(user.page.get_by_role("link", name="a.txt"))
    assert Path(download.value.path()).read_text() == "quince"


def test_every_section_is_in_sight_and_the_markdown_export_is_whole_and_in_words(world, user):
    (nils := world.add_person("Nils")).say("/reminders add every 2h Stretch")
    nils.say("/spaces new family")
    nils.request("POST", "/api/sessions", {"title": "Not begun"})
    sign_in(user.page, login_link(nils))
    user.open_menu()
    expect(sections := user.page.locator(".side nav a")).to_have_count(11)
    for link in sections.all():
        expect(link).to_be_in_viewport(ratio=0.99)

    user.follow("Your data")
    with user.page.expect_download() as download:
        user.use(user.button("Markdown, to read"))
    export = Path(download.value.path()).read_text()
    assert ("schedule: every 2h" in export, "Not begun" in export, '{"' in export) == (True, True, False)


def test_an_answer_shows_its_source_and_its_notes(world, user):
    added = world.admin("knowledge.add", name="house.md", text="The shed is locked at nine in the evening.")
    world.admin("knowledge.approve", id=added["id"])
    (pia := world.add_person("Pia")).say("/remember My bike is in the blue shed")
    world.model.will("Your bike is in the blue shed. The shed is locked at nine in the evening.")
    sign_in(user.page, login_link(pia))
    user.type("Message Emma", "Where is my bike, and when is the shed locked?")
    user.use(user.button("Send"))
    user.sees("Source: house.md")
    user.use(user.page.get_by_text("Used 1 note").first)
    expect(user.page.locator("details li", has_text="in the answer")).to_be_visible()


def test_the_console_shows_a_failing_model_and_adds_a_model_and_a_channel(world, telegram, operator):
    world.model.will(*[Reply("no", status=401)] * 2)
    rex = world.add_person("Rex")
    assert [rex.complete("hi").status_code for _ in range(2)] == [502, 502]
    operator.page.reload()
    operator.sees(re.compile("default is failing.*Left to set up", re.S))
    operator.follow("The model default")
    operator.press("Test")
    operator.succeeds("default answers")
    operator.type("The server’s address", world.admin("models.listing")[0]["url"])
    operator.press("Test and add")
    operator.succeeds("scripted answered, and is added")

    operator.go_to("Channels")
    operator.use(operator.page.locator("summary", has_text="Telegram"))
    operator.type("The bot’s token", telegram.settings["EMMA_TELEGRAM_TOKEN"])
    operator.press("Test and connect")
    operator.succeeds("the bot is @")
