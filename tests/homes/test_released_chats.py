"""An Open WebUI chat that 0.1 stored stays its owner's, and nobody else's."""

# ruff: noqa: F811

import pytest

from emma.app.selftest.person import Person
from tests.api.test_openwebui import dialogue
from tests.homes.test_released import RELEASED, THEN, stack, start, telegram, then  # noqa: F401 - fixtures

CHAT = {"via": "openwebui", "chat": "locker"}
LOGIN = dialogue("What is my locker code?", "Your locker code is quince.", "/login")


@pytest.fixture(autouse=True)
def tokens_never_expire(monkeypatch):
    """The clock is set back to when 0.1 stopped, and tokens are checked against the real one."""
    monkeypatch.setattr("emma.api.openwebui.CLOCK_SKEW", 10**10)


def test_a_guest_who_comes_first_does_not_take_it_over(start, run_emma, tmp_path):
    run_emma(tmp_path, "restore", RELEASED / "backup.zip")
    world = start(tmp_path)
    ola = Person(world, "Ola", **THEN["people"]["Ola"])
    assert "/login/" not in ola.say("/login", **CHAT)
    assert "/login/" in ola.say("/login", via="openwebui", chat="his")


@pytest.mark.parametrize("alone", [False, True])
def test_its_owner_carries_on(start, run_emma, tmp_path, alone):
    if not alone:
        run_emma(tmp_path, "restore", RELEASED / "backup.zip")
    world = start(tmp_path)
    mei = Person(world, "Mei", **THEN["people"]["Mei"])
    if alone:
        world.add_person("Kai").say("/help", via="openwebui", chat="his")
        run_emma(tmp_path, "restore", RELEASED / "backup.zip", "--person", "Mei")
        mei.subjects = {"openwebui": "her-new-account"}
        world.admin("people.bind", name="Mei", channel="openwebui", subject="her-new-account")
    assert "/login/" in mei.say(LOGIN, **CHAT)
