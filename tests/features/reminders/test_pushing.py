"""Reminders through the outbox, to a fake Telegram and a fake LINE."""

# ruff: noqa: F811

from datetime import UTC, datetime, timedelta
from importlib import import_module

import freezegun
import pytest

from emma.features.reminders import scheduler
from tests.channels.conftest import chats, line, start_chats, telegram, via  # noqa: F401
from tests.helpers import eventually, later


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    # The fake loads this on first use. Under a moved clock, its models would keep the stand-in for datetime.
    import_module("aiogram.methods")
    monkeypatch.setattr("emma.features.due_homes.CLOCK_CHECK", 0.01)
    monkeypatch.setattr(scheduler, "FIRST_CHECK", 0.02)


def job(person):
    return person.request("GET", "/api/jobs", include_disabled=True).json()["jobs"][0]


def rung(chats, person, via="telegram"):
    return [text for text in chats.shown(person, via) if "⏰" in text]


def test_a_reminder_goes_once_to_its_owner_and_counts_as_delivered_only_then(chats, via):
    chats.ask(chats.bob, via, "/reminders add in 1 hour Go to the pharmacy")
    chats.ask(chats.alice, via, "hello")
    chats.settle()
    getattr(chats, via).down = True
    with later(hours=2):
        eventually(lambda: chats.health(via)["pending"])
        chats.world.restart()
        assert job(chats.bob)["last_status"] == "pending"
        getattr(chats, via).down = False
        eventually(lambda: job(chats.bob)["last_status"] == "ok")
        chats.world.restart()
        chats.settle()
    assert ["pharmacy" in text for text in rung(chats, chats.bob, via)] == [True]
    assert rung(chats, chats.alice, via) == []


def test_a_reminder_is_held_for_its_owner_when_the_chat_has_changed_hands(chats):
    chats.ask(chats.bob, "telegram", "/reminders add 1h Go to the pharmacy")
    account = {"channel": "telegram", "subject": chats.bob.subjects["telegram"]}
    chats.world.admin("people.unbind", name="Bob", **account)
    chats.world.admin("people.bind", name="Alice", **account)
    with later(hours=2):
        eventually(lambda: job(chats.bob)["last_status"] == "held")
        assert "pharmacy" not in chats.ask(chats.bob, "telegram", "hello")
        assert "pharmacy" in chats.bob.say("/whoami")
    assert rung(chats, chats.bob) == rung(chats, chats.alice) == []


def test_a_lowered_clearance_keeps_a_reminder_from_the_chat(chats):
    chats.world.admin("keys.set_clearance", target="telegram", clearance="sensitive")
    chats.ask(chats.bob, "telegram", "/reminders add 1h Collect the ring")
    chats.world.admin("keys.set_clearance", target="telegram", clearance="open")
    with later(hours=2):
        eventually(lambda: "ring" in chats.bob.say("/usage"))
    assert rung(chats, chats.bob) == []


def test_each_person_gets_theirs_at_their_own_eight_oclock_across_a_clock_change(chats):
    def at(day, hour):
        return freezegun.freeze_time(datetime(2037, 3, day, hour, 1, tzinfo=UTC), tick=True, real_asyncio=True)

    people = {"Asia/Taipei": chats.alice, "Europe/Lisbon": chats.bob}
    with at(27, 12):
        for zone, person in people.items():
            person.request("PATCH", "/v1/profile", {"timezone": zone})
            person.request("POST", "/api/jobs", {"name": "Pills", "schedule": "0 8 * * *", "deliver": "telegram"})
    for day, hour, counts in [(28, 0, [1, 0]), (28, 8, [1, 1]), (29, 0, [2, 1]), (29, 7, [2, 2])]:
        with at(day, hour):
            eventually(lambda: [len(rung(chats, person)) for person in people.values()] == counts)  # noqa: B023
            eventually(lambda: all(job(person)["last_status"] != "pending" for person in people.values()))
    assert all("08:00" in text for person in people.values() for text in rung(chats, person))


@pytest.mark.parametrize(
    ("whose", "restored"), [("add", ()), ("add", ("--person", "Bob")), ("for family", ())], ids=["all", "one", "space"]
)
def test_a_restore_neither_repeats_a_firing_nor_swallows_the_next(chats, run_emma, tmp_path, whose, restored):
    def count():
        chats.settle()
        return sum("Pills" in text for text in rung(chats, chats.bob))

    world = chats.world
    world.admin("spaces.add", name="family", members=["Bob"])
    chats.ask(chats.bob, "telegram", f"/reminders {whose} every 1d Pills")
    run_emma(world.folder, "backup", tmp_path / "emma.zip")
    with later() as clock:
        for day in (1, 2, 3):
            clock.tick(timedelta(days=1, minutes=1))
            eventually(lambda day=day: count() == day and job(chats.bob)["last_status"] == "ok", timeout=20)
        world.stop()
    run_emma(world.folder, "restore", tmp_path / "emma.zip", "--overwrite", *restored)
    with later(days=3, hours=1) as clock:
        world.start()
        chats.ask(chats.bob, "telegram", f"/reminders {whose} in 1h Marker")
        clock.tick(timedelta(hours=2))
        eventually(lambda: "Marker" in rung(chats, chats.bob)[-1])
        assert count() == 3
        clock.tick(timedelta(days=1))
        eventually(lambda: count() == 4, timeout=20)
