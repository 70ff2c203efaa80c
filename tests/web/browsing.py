"""Steps in a real browser. Each page that they lead to is checked."""

import sys
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect

AXE = Path(sys.prefix) / "axe/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=30_000)


def sign_in(page, link, button="Sign in"):
    page.goto(link)
    expect(page.get_by_role("button", name=button)).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Enter")


def press(page, name, within=None):
    button = (within or page).get_by_role("button", name=name, exact=True).first
    if name == "Sign out":
        open_menu(page)
    with page.expect_navigation():
        button.click()
    check(page)


def follow(page, name):
    link = page.get_by_role("link", name=name).first
    if not link.is_visible():
        open_menu(page)
    with page.expect_navigation():
        link.click()
    check(page)


def open_menu(page):
    if (menu := page.get_by_role("button", name="Menu")).is_visible():
        menu.click()


def tab_to(page, target, key="Tab"):
    """Reaches a control by the keyboard alone."""
    element = target.element_handle()
    for _ in range(150):
        if element.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail(f"The keyboard never reaches {target}")


def say(page, text):
    """Sends a message in the chat, and waits until it has been answered."""
    page.get_by_label("Message Emma").fill(text)
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".writing")).to_have_count(0)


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


@cache
def axe_source():
    if not AXE.exists():
        pytest.skip("axe-core is not installed. scripts/test installs it.")
    return AXE.read_text()


def serious_findings(page):
    """What axe-core finds serious or critical, WCAG 2.2's target sizes included."""
    check(page)
    page.evaluate(axe_source())
    options = {"resultTypes": ["violations"], "preload": False, "rules": {"target-size": {"enabled": True}}}
    return [
        (page.title(), found["id"], node["html"][:120], node["failureSummary"][:250])
        for found in page.evaluate("options => axe.run(options).then((all) => all.violations)", options)
        for node in found["nodes"]
        if node["impact"] in ("serious", "critical")
    ]


class User:
    """Someone who taps on a phone, or who has only a keyboard at a desk."""

    def __init__(self, page, by_keyboard):
        self.page, self.by_keyboard = page, by_keyboard

    def use(self, target):
        if self.by_keyboard:
            tab_to(self.page, target)
            self.page.keyboard.press("Enter")
        else:
            target.tap()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True).first

    def row(self, text):
        return self.page.locator(".rows > li", has_text=text)

    def field(self, label):
        return self.page.get_by_label(label).last

    def press(self, name, within=None):
        with self.page.expect_navigation():
            self.use(self.button(name, within))

    def press_twice(self, name, within=None):
        """The first press reaches Emma, and the second is made before its answer has arrived."""

        def lose_the_answer(route):
            if route.request.method == "POST":
                route.fetch(max_redirects=0)
                route.fulfill(status=204)
            else:
                route.fallback()

        self.page.route("**", lose_the_answer)
        with self.page.expect_response(lambda response: response.status == 204):
            self.use(self.button(name, within))
        self.page.unroute("**")
        self.press(name, within)

    def follow(self, name):
        with self.page.expect_navigation():
            self.use(self.page.get_by_role("link", name=name).first)

    def open_menu(self):
        if (menu := self.button("Menu")).is_visible():
            self.use(menu)

    def go_to(self, section):
        self.open_menu()
        self.follow(section)

    def type(self, label, text):
        field = self.field(label)
        tab_to(self.page, field) if self.by_keyboard else field.tap()
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.insert_text(text)

    def choose(self, label, value):
        if self.by_keyboard:
            tab_to(self.page, self.field(label))
            self.page.keyboard.type(value)
        else:
            self.field(label).select_option(value)

    def sees(self, text, within=None):
        expect(within or self.page.locator("main")).to_contain_text(text)
        check(self.page)

    def succeeds(self, text):
        self.sees(text, self.page.locator(".notice[role=status]:not(.failed)"))

    def fails(self, text):
        self.sees(text, self.page.locator(".notice.failed[role=alert]"))

    def finds_it_accessible(self):
        assert serious_findings(self.page) == []
