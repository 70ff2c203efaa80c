import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.features.tools.calendar_server import Calendar


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome") or playwright.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """On a phone's screen. It agrees to every question, and must meet no script error or breach of its policy."""
    context, faults = chromium.new_context(viewport={"width": 375, "height": 720}), []
    page = context.new_page()
    page.set_default_timeout(15_000)
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.dismiss()))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def calendar(world):
    with Calendar().serving() as calendar:
        world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization")
        world.admin("tools.grant", name="calendar", roles=["member"])
        yield calendar
