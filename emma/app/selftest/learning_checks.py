"""Checks that what Emma notices and offers in the background stays with its owner, and at its label."""

from collections.abc import Iterator
from contextlib import contextmanager

from emma.app.selftest.actions import Action, say
from emma.app.selftest.levels import HighAndLow, wait_until
from emma.app.selftest.model import Body
from emma.app.selftest.person import Person
from emma.app.selftest.twins import SECRETS, Twins, require
from emma.features.memory.extractor import UnreadHome
from emma.features.memory.noticing import INSTRUCTIONS


def offers_stay_with_their_owner(twins: Twins) -> None:
    """A fact that Emma notices is offered to whoever said it, and changes nothing for anyone else"""
    with _noticing(twins):
        offered = twins.in_private(lambda alice: _mention(alice, SECRETS["Alice"], "telegram"))
        require(f"Remember this? I breed {SECRETS['Alice']}" in offered, "Alice was not offered her fact")
        offered = twins.in_both("Bob", lambda bob: _mention(bob, SECRETS["Bob"], "telegram"), "what Bob is offered")
        require(f"Remember this? I breed {SECRETS['Bob']}" in offered, "Bob was not offered his fact")
        twins.bob_does(say("/confirm"), "telegram")


def offers_keep_their_label(worlds: HighAndLow) -> None:
    """What is noticed, saved, pinned or outdated on a cleared surface changes nothing on an open one"""
    twins = worlds.twins
    with _noticing(twins):
        twins.in_each(lambda side: side.people["Alice"].say("/remember I live in Tokyo", via="telegram"))
        twins.in_each(lambda side: _settle(side.people["Alice"]))
        offered = twins.in_private(lambda alice: _mention(alice, SECRETS["Alice"], "api"))
        require(SECRETS["Alice"] in offered, "Alice was not offered her fact")
        worlds.high_does(Action("POST /v1/memories", {"text": "I moved to {secret}"}))
        require("Tokyo" in worlds.high_does(say("/confirm")).text, "Alice was not offered to retire a note")
        worlds.high_does(say("/pin {secret}"))
        _settle(worlds.alice)
        offered = twins.in_both("Alice", lambda alice: _mention(alice, "ducks", "telegram"), "what is offered")
        require("ducks" in offered, "Alice was not offered her fact on an open surface")
    for action in map(say, ("where do I live?", "/confirm", "/pin", "/undo")):
        worlds.low_does(action)
    worlds.low_browses()


@contextmanager
def _noticing(twins: Twins) -> Iterator[None]:
    """The other checks run with no background reading, since they compare every request to the model."""
    twins.in_each(lambda side: side.world.restart(EMMA_EXTRACT="true", EMMA_EXTRACT_AFTER="0.01"))
    try:
        yield
    finally:
        twins.in_each(lambda side: side.world.restart(EMMA_EXTRACT="false"))


def _mention(person: Person, animal: str, via: str) -> str:
    """States a fact, waits until it has been read, and returns the next reply."""

    def copy_lines(request: Body) -> str:
        system, *_, last = request["messages"]
        return str(last["content"]) if system["content"] == INSTRUCTIONS else "I see."

    person.world.model.behave = copy_lines
    person.say(f"I breed {animal}", via=via)
    _settle(person)
    return person.say("thanks", via=via)


def _settle(person: Person) -> None:
    world = person.world
    wait_until(lambda: not world.run(world.services.system.read(lambda tx: tx.find(UnreadHome))), "Reading never ended")
