"""One person in twin worlds that differ only above the clearance of her Telegram account.

If that account, or a browser that it signed in, can tell the worlds apart, something has come down to it.
"""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any, TypeVar

import httpx

from emma.app.selftest.actions import Action
from emma.app.selftest.model import Reply, echo
from emma.app.selftest.person import Person
from emma.app.selftest.twins import SECRETS, UNMADE, Twins, require

T = TypeVar("T")

LOW = "telegram"
SECRET_IN_EACH = (SECRETS["Alice"], "marjoram")
NO_SECRET = "daffodil"
PAGES = (
    "memories",
    "memories?kind=entity",
    "proposals",
    "conversations",
    "conversations?q=locker",
    "reminders",
    "files",
)


class HighAndLow:
    def __init__(self, twins: Twins) -> None:
        """Starts with a new Alice in both worlds."""
        self.twins = twins
        twins.made |= {name: defaultdict(lambda: UNMADE) for name in ("Alice", "low")}
        added = twins.in_each(lambda side: side.world.add_person(f"Alice {twins.step}"))
        for side, person in zip(twins.sides, added, strict=True):
            side.people["Alice"] = person
        self.alice = added[0]

    def high_does(self, action: Action, via: str = "api") -> httpx.Response:
        """Acts on a cleared surface, in the first world alone."""
        response = self.twins.in_private(
            lambda alice: self.twins.perform(alice, action, "Alice", SECRETS["Alice"], via=via)
        )
        self.twins.note("Alice", action, response)
        return response

    def low_does(self, action: Action, ids_of: str = "low", via: str = LOW) -> httpx.Response:
        """Acts in both worlds, and requires the same answer and the same requests to the model."""
        response = self.twins.in_both(
            "Alice", lambda alice: self.twins.perform(alice, action, ids_of, NO_SECRET, via=via), action.named(via)
        )
        self.twins.note("low", action, response)
        return response

    def in_each(self, action: Action, via: str = LOW) -> httpx.Response:
        """Acts in both worlds, with another secret in each. What it leaves has to be withdrawn before `low_does`."""
        first, _ = self.with_each_secret(
            lambda alice, secret: self.twins.perform(alice, action, "low", secret, via=via)
        )
        require(first.is_success, f"Alice could not use {action.route}")
        self.twins.note("low", action, first)
        return first

    def with_each_secret(self, act: Callable[[Person, str], T]) -> list[T]:
        secrets = iter(SECRET_IN_EACH)
        return self.twins.in_each(lambda side: act(side.people["Alice"], next(secrets)))

    def low_browses(self, via: str = LOW) -> None:
        """Signs a browser in from the low account, and compares its pages and its export."""
        self.twins.in_both("Alice", lambda alice: _pages_and_export(alice, via), f"a sign-in from {via}")

    def stored_above_low(self) -> list[Any]:
        """Returns the first world's rows that the low account may not see."""
        export = json.loads(self.alice.world.admin("data.export", name=self.alice.id))
        # A message's parent changes when the one before it is deleted.
        rows = (row | {"parent": None} for table in export.values() if isinstance(table, list) for row in table)
        return [
            row for row in rows if row.get("label", "open") != "open" and not row.get("surface", "").startswith(LOW)
        ]

    def require_untouched(self, before: list[Any]) -> None:
        after = self.stored_above_low()
        require(before and all(row in after for row in before), "An open surface changed what it may not see")


@contextmanager
def while_model_answers(
    person: Person, text: str, request: Callable[[], object], *, after: Sequence[str] = ()
) -> Iterator[None]:
    """Starts a request, and holds back an answer until the block ends: the first, or the summary `after` a reply."""
    model, gate = person.world.model, Event()
    model.behave, asked = echo, len(model.requests)
    model.will(*after, Reply(text, gate=gate))
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(request)
        try:
            wait_until(lambda: len(model.requests) > asked + len(after), "The model was never asked")
            yield
        finally:
            gate.set()
        answer.result()
    person.world.await_summaries()


def wait_until(holds: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        require(time.monotonic() < deadline, otherwise)
        time.sleep(0.002)


def _pages_and_export(person: Person, via: str) -> list[str]:
    (path,) = re.findall(r"/login/\w+", person.say("/login", via=via))
    with httpx.Client(follow_redirects=True, trust_env=False, verify=False) as browser:
        landing = browser.post(person.world.url("public") + path).raise_for_status()
        (csrf, *_), root = re.findall(r'name="csrf" value="(\w+)"', landing.text), str(landing.url)
        shown = [browser.get(root + page) for page in PAGES]
        shown.append(browser.post(f"{root}data/export", data={"csrf": csrf}))
    return [page.raise_for_status().text for page in shown]
