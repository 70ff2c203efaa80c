import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.features.tools.calendar_server import Calendar

SCREENS = {"phone": {"width": 375, "height": 720}, "desktop": {"width": 1280, "height": 800}}
OWN_HOSTS = ("http://127.0.0.1:", "http://localhost:", "https://emma.test:")


@pytest.fixture(scope="module")
def chromium():
    """One for each module, since Playwright's event loop would be in other tests' way."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome") or playwright.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("Chromium is not installed")
        microphone = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        proxy = ["--host-resolver-rules=MAP emma.test 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=path, args=[*microphone, *proxy])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Opens a browser of its own. It agrees to every question, and must meet no script error or breach of policy."""
    faults = []

    def open_one(screen="phone", **options):
        page = stack.enter_context(chromium.new_context(viewport=SCREENS[screen], **options)).new_page()
        page.set_default_timeout(30_000)
        page.on("dialog", lambda asked: asked.accept() if asked.type == "confirm" else faults.append(asked.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(OWN_HOSTS) or faults.append(request.url))
        return page

    with ExitStack() as stack:
        yield open_one
    assert not faults


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture
def calendar(world):
    with Calendar().serving() as calendar:
        world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization")
        world.admin("tools.grant", name="calendar", roles=["member"])
        yield calendar
