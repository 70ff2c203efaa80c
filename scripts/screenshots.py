"""Photograph the console and the own page of a scratch Emma filled with sample data.

python scripts/screenshots.py          the pictures in docs/images/
python scripts/screenshots.py FOLDER   every page, on a light desktop and a dark phone
"""

import io
import math
import re
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from emma.app.selftest.model import Reply  # noqa: E402
from emma.app.selftest.person import Person  # noqa: E402
from emma.app.selftest.world import World  # noqa: E402
from emma.features.usage.meter import today  # noqa: E402
from emma.features.usage.tables import DayOfUse, DayTotal  # noqa: E402
from tests.channels.fakes.line import FakeLine  # noqa: E402
from tests.channels.fakes.telegram import FakeTelegram  # noqa: E402

SCREENS = {"desktop": {"width": 1280, "height": 880}, "phone": {"width": 390, "height": 780}}
NOTES = {
    "The bike lock is in the blue drawer in the hall": "open",
    "Physiotherapy for my left knee, every other Thursday": "sensitive",
    "Birthday idea for Jonas: the pottery course by the harbour": "private",
    "I take my coffee black, and never after two": "open",
    "Ask about moving to a four-day week at the spring review": "private",
}
QUESTIONS = ("Any ideas for Jonas's birthday?", "Good plan. He is left-handed, by the way.")
REPLIES = (
    "You had a birthday idea for Jonas: **the pottery course by the harbour**. To make a day of it:\n\n"
    "1. Book the morning class\n2. Have lunch at the fish market\n3. Collect what he made once it has been fired",
    Reply(calls=[("propose_memory", {"text": "Jonas is left-handed"})]),
    "Then mention it when you book, so that they set his wheel to turn clockwise.",
)
GAP = 40


def furnish(world: World) -> Person:
    mei, jonas, *_ = (world.add_person(name) for name in ("Mei", "Jonas", "Astrid", "Theo"))
    for text, level in NOTES.items():
        mei.request("POST", "/v1/memories", {"text": text, "sensitivity": level})
    file = {"filename": "Packing list.md", "text": "Boots", "public": True}
    world.model.will(Reply(calls=[("make_file", file)]), "Here it is.", "Try a lentil soup: it takes 25 minutes.")
    mei.say("Write a packing list for the cabin")
    mei.say("What can I cook tonight?", via="telegram")
    mei.say("/reminders add tomorrow 9:00 Call the dentist")
    jonas.say("/share The plumber comes on Tuesdays. Write to pipes@example.com to move it.")
    world.admin("rules.replace", text=f"{world.services.rules.text}\nUse metric units.")
    world.admin("usage.set_budget", turns=200)
    for ago in range(30):
        turns = round(58 - ago + 16 * math.sin(ago * 0.9) + 7 * math.sin(ago * 2.3))
        row = {"principal_id": jonas.id, "day": today() - ago, "turns": turns, "tokens": turns * 1430}
        total = {name: value for name, value in row.items() if name != "principal_id"}
        world.run(world.services.system.write(lambda tx, row=row: tx.put(DayOfUse, **row)))
        world.run(world.services.system.write(lambda tx, total=total: tx.put(DayTotal, **total)))
    return mei


def signed_in(browser: Browser, link: str, screen: str, scheme: str) -> Page:
    page = browser.new_page(viewport=SCREENS[screen], color_scheme=scheme, locale="en-GB")
    page.goto(link)
    with page.expect_navigation():
        page.get_by_role("button").click()
    return page


def photograph_chat(world: World, desktop: Page, phone: Page, path: Path) -> None:
    """Holds a conversation, and puts its two pictures side by side."""
    world.model.will(*REPLIES)
    for question in QUESTIONS:
        desktop.get_by_label("Message Emma").fill(question)
        desktop.keyboard.press("Enter")
        desktop.locator(".writing").wait_for(state="detached")
    phone.goto(f"{phone.url}chat?{desktop.url.partition('?')[2]}")
    left, right = (Image.open(io.BytesIO(page.screenshot())) for page in (desktop, phone))
    both = Image.new("RGBA", (left.width + GAP + right.width, left.height))
    both.paste(left)
    both.paste(right, (left.width + GAP, (left.height - right.height) // 2))
    both.save(path, optimize=True)


def photograph_sections(page: Page, path: Path) -> None:
    for url in page.locator(".side nav a").evaluate_all("links => links.map(link => link.href)"):
        page.goto(url)
        stem = f"{path.stem}-{url.rpartition('/')[2]}"
        page.screenshot(path=path.with_stem(stem), full_page=True)
        if (detail := page.locator("a.title[href*='?id=']").first).count():
            with page.expect_navigation():
                detail.click()
            page.screenshot(path=path.with_stem(f"{stem}-one"), full_page=True)


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    with (
        tempfile.TemporaryDirectory() as scratch,
        FakeTelegram() as telegram,
        FakeLine() as line,
        World(Path(scratch), **telegram.settings, **line.settings) as world,
        sync_playwright() as playwright,
    ):
        person = furnish(world)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        links = {
            "console": lambda: world.admin("console.link"),
            "own-page": lambda: re.findall(r"http\S+", person.say("/login"))[0],
        }
        looks = (("desktop", "light"), ("phone", "dark"))
        if folder is None:
            signed_in(browser, links["console"](), *looks[0]).screenshot(path=ROOT / "docs/images/console.png")
            desktop, phone = (signed_in(browser, links["own-page"](), *look) for look in looks)
            photograph_chat(world, desktop, phone, ROOT / "docs/images/own-page.png")
            return
        for site, link in links.items():
            for look in looks:
                photograph_sections(signed_in(browser, link(), *look), folder / f"{site}-{look[0]}.png")


if __name__ == "__main__":
    main()
