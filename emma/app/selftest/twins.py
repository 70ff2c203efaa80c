"""Two worlds that run in step, with the same ids and the same clock, and differ only in what Alice does in private.

If anything that Bob can observe differs between them, something of hers has reached him. Her ids exist in one world
and not in the other, so the same comparison shows that a foreign id answers exactly as a missing one does.
"""

import json
import random
import re
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import httpx

from emma.app.selftest.actions import CHAT, Action
from emma.app.selftest.model import Body, Reply, echo
from emma.app.selftest.person import Person
from emma.app.selftest.world import World
from emma.base import ids

T = TypeVar("T")

SECRETS = {"Alice": "amaranth", "Bob": "bergamot"}
PREAMBLE = "".join(f"Shelf {number} is swept on weekdays.\n\n" for number in range(300))
UNMADE = "0" * 12
SETTINGS = {"EMMA_PUBLIC_URL": "https://emma.example", "EMMA_EXTRACT": "false", "EMMA_EMBEDDING": "scripted"}


class Broken(AssertionError):
    """The promise does not hold."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


class _Dice(random.Random):
    """Stands in for the `secrets` module."""

    def token_hex(self, size: int) -> str:
        return self.randbytes(size).hex()

    def token_urlsafe(self, size: int) -> str:
        return self.randbytes(size).hex()[: size * 4 // 3 + 1]


@dataclass
class Side:
    world: World
    people: dict[str, Person]


class Twins:
    def __init__(self, dice: _Dice) -> None:
        self.sides: list[Side] = []  # Alice acts in the first alone
        self.made: dict[str, dict[str, str]] = {name: defaultdict(lambda: UNMADE) for name in SECRETS}
        self.now = float(int(time.time()))
        self._dice = dice
        self.step = 0

    def in_private(self, act: Callable[[Person], T]) -> T:
        """Has Alice act in the first world alone."""
        self._tick()
        return act(self.sides[0].people["Alice"])

    def in_each(self, act: Callable[[Side], T]) -> list[T]:
        """Acts in both worlds, with the same ids, and compares nothing."""
        self._tick()
        results = []
        for side in self.sides:
            self._dice.seed(self.step)
            results.append(act(side))
        return results

    def in_both(self, name: str, act: Callable[[Person], T], what: str) -> T:
        """Acts in both worlds, and requires the same result and the same requests to the model meanwhile."""

        def observe(side: Side) -> tuple[T, str]:
            before = len(side.world.model.requests)
            result = act(side.people[name])
            return result, json.dumps([result, side.world.model.requests[before:]], default=_observable)

        observed = self.in_each(observe)
        seen = [text for _, text in observed]
        require(SECRETS["Alice"] not in seen[0].lower(), f"Alice's secret came through {what}")
        require(seen[0] == seen[1], f"What Alice did in private changed {what}: {_difference(*seen)}")
        return observed[0][0]

    def alice_does(self, action: Action, via: str = "api") -> httpx.Response:
        response = self.in_private(lambda alice: self.perform(alice, action, "Alice", via=via))
        self.note("Alice", action, response)
        return response

    def bob_does(self, action: Action, via: str = "api", ids_of: str = "Alice") -> httpx.Response:
        response = self.in_both("Bob", lambda bob: self.perform(bob, action, ids_of, via=via), action.named(via))
        self.note("Bob", action, response)
        return response

    def in_the_group(self, name: str, action: Action, via: str = "telegram") -> None:
        """Has someone speak in a group, which Bob reads. What is said there is not secret."""
        where = {"via": via, "chat": "family", "group": True}
        self.in_both(name, lambda who: self.perform(who, action, "Alice", "public", **where), action.named("a group"))

    def _tick(self) -> None:
        self.step += 1
        self._dice.seed(self.step)
        self.now += 1 / 1024

    def prepare(self, person: Person, action: Action, ids_of: str = "Alice", secret: str = "") -> tuple[str, Any]:
        """Scripts the model for an action, and returns its route and body with the blanks filled in."""
        values = self.made[ids_of] | {"secret": secret or SECRETS[person.name], "line": person.subjects["line"]}
        values["document"] = b64encode(f"{PREAMBLE}Your locker code is {values['secret']}.".encode()).decode()
        text = json.dumps([action.route, action.body, action.tool])
        route, body, tool = json.loads(re.sub(r"\{(\w+)\}", lambda name: values[name[1]], text))

        def behave(request: Body) -> Reply:
            return Reply(calls=[tool]) if tool and request["messages"][-1]["role"] != "tool" else echo(request)

        person.world.model.behave = behave
        return route, body

    def perform(self, person: Person, action: Action, ids_of: str, secret: str = "", **where: Any) -> httpx.Response:
        route, body = self.prepare(person, action, ids_of, secret)
        headers = {} if where.get("group") else action.headers
        method, path = route.split()
        if path.startswith("/files/"):
            return person.world.http.get(person.world.url("public") + path, headers=person.headers(**where))
        response = person.request(method, path, body, headers=headers, **where)
        if path.startswith("/v1/runs") and method == "POST" and response.is_success:
            _await_rest(person, response.json()["run_id"], where)
        return response

    def note(self, name: str, action: Action, response: httpx.Response) -> None:
        if action.makes and response.is_success and (found := re.findall(action.makes[1], response.text)):
            # In a chat, the receipt comes after whatever the model repeated.
            self.made[name][action.makes[0]] = found[-1 if action.route == CHAT else 0]


@contextmanager
def twin_worlds(folder: Path, *own_settings: dict[str, str]) -> Iterator[Twins]:
    """`own_settings` are for each world in turn, such as the addresses of its own channels."""
    dice = _Dice()
    twins = Twins(dice)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(ids, "secrets", dice))
        stack.enter_context(mock.patch.object(time, "time", lambda: twins.now))
        for name, settings in zip(("first", "second"), own_settings or ({}, {}), strict=True):
            dice.seed("set-up")
            world = stack.enter_context(World(folder / name, **SETTINGS | settings))
            twins.sides.append(Side(world, {name: world.add_person(name) for name in SECRETS}))
            require(world.gateway_key, "No gateway key was made")
        yield twins


def _await_rest(person: Person, run_id: str, where: dict[str, Any]) -> None:
    deadline = time.monotonic() + 30
    while person.request("GET", f"/v1/runs/{run_id}", **where).json()["status"] in ("running", "stopping"):
        require(time.monotonic() < deadline, "A run never came to rest")
        time.sleep(0.002)


def _observable(response: httpx.Response) -> object:
    headers = [header for header in response.headers.multi_items() if header[0] != "date"]
    return [response.status_code, response.text, headers]


def _difference(first: str, second: str) -> str:
    at = next((n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), min(len(first), len(second)))
    return " against ".join(repr(text[max(0, at - 60) : at + 60]) for text in (first, second))
