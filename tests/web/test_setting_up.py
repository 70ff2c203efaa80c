"""What the console sets up, and what it shows when that fails."""

import re

import pytest

from emma.app.selftest.model import Reply
from emma.base.settings import saved_settings
from tests.channels.fakes.line import FakeLine
from tests.channels.fakes.telegram import FakeTelegram
from tests.helpers import eventually
from tests.web.visitors import Visitor, fields_of, text_of


@pytest.fixture
def telegram():
    with FakeTelegram() as telegram:
        yield telegram


def left(operator):
    return re.findall(r"To do\"></span>\s*<div>(?:<a [^>]*>)?<b>([^<]*)", operator.read("overview"))


def test_a_model_is_tested_added_and_used_at_once(start_world):
    world = start_world(EMMA_MODEL_URL="")
    operator, url = Visitor.operator(world), f"http://127.0.0.1:{world.model.runner.addresses[0][1]}/v1"
    assert left(operator)[:2] == ["Add a model", "Invite someone"]

    world.model.will(Reply("No such model", status=404))
    assert "No such model" in operator.fails("models/add", url=url, key="quince-key")
    assert world.admin("models.listing") == []

    assert "scripted answered, and is added" in operator.do("models/add", url=url, key="quince-key")
    world.model.will("Hello")
    assert world.add_person("Alice").say("hi") == "Hello"
    assert left(operator) == ["Schedule backups", "Give Emma an address", "Connect a channel"]
    assert "quince-key" not in operator.read("models") + operator.read("audit")


def test_a_server_with_several_models_is_asked_about_again_with_its_key_kept(world, monkeypatch):
    async def models_on(settings):
        return ["org/Small-1B", "scripted"]

    monkeypatch.setattr("emma.operator.operations.models.models_on", models_on)
    operator, url = Visitor.operator(world), world.admin("models.listing")[0]["url"]
    asked_again = fields_of(operator.post("models/add", url=url, key="quince-key").text, "models/add")
    assert (asked_again["model"], asked_again["key"]) == ("org/Small-1B", "quince-key")

    assert "small-1b answered" in operator.do("models/add", **asked_again | {"use": "fallback"})
    assert {"name": "small-1b", "has_key": True, "for": ["fallback"]}.items() <= world.admin("models.listing")[
        1
    ].items()


def test_a_failing_model_is_shown_until_it_answers(world, model, alice):
    operator = Visitor.operator(world)
    model.will(*[Reply("quince", status=401)] * 2)
    for _ in range(2):
        assert alice.complete("hi").status_code == 502
    overview = text_of(operator.read("overview"))
    assert ("default is failing" in overview, "2 tries in a row" in overview, "quince" in overview) == (
        True,
        True,
        False,
    )

    assert operator.do("models/test", name="default") == "default answers."
    assert "failing" not in operator.read("overview")


def test_telegram_is_tested_saved_and_running_with_no_restart(start_world, telegram):
    settings = dict(telegram.settings)
    token = settings.pop("EMMA_TELEGRAM_TOKEN")
    world = start_world(**settings)
    operator, chat = Visitor.operator(world), world.add_person("Alice").subjects["telegram"]
    for wrong in ("1:wrong", "no token", ""):
        operator.fails("channels/connect", channel="telegram", token=wrong)
    assert "EMMA_TELEGRAM_TOKEN" not in saved_settings(world.folder)

    world.model.behave = lambda body: "Hello"
    for replies in (1, 2):  # The second time, it takes its own place.
        assert "the bot is @" in operator.do("channels/connect", channel="telegram", token=token)
        telegram.say(chat, "hi")
        eventually(lambda replies=replies: len(telegram.texts(chat)) == replies)
    assert token not in operator.read("channels") + operator.read("audit")
    world.restart()
    assert "credentials work" in operator.do("channels/test", channel="telegram")


def test_line_is_connected_with_both_its_credentials(start_world):
    with FakeLine() as line:
        world = start_world(EMMA_LINE_API_URL=line.settings["EMMA_LINE_API_URL"])
        operator, (secret, token) = (
            Visitor.operator(world),
            (line.settings[f"EMMA_LINE_{x}"] for x in ("SECRET", "TOKEN")),
        )
        assert "needs both" in operator.fails("channels/connect", channel="line", token=token)
        assert "the account is" in operator.do("channels/connect", channel="line", token=token, secret=secret)
        assert {row["channel"]: row["status"] for row in world.admin("channels.health")} == {
            "telegram": "off",
            "line": "up",
            "email": "off",
        }


def test_backups_are_shown_and_made(start_world, tmp_path):
    world = start_world(EMMA_BACKUP_FOLDER=str(tmp_path / "backups"))
    operator = Visitor.operator(world)
    (tmp_path / "backups").mkdir(exist_ok=True)
    assert "Backed up to" in operator.do("overview/back_up")
    assert ("Backups ok" in text_of(operator.read("overview")), "Schedule backups" in left(operator)) == (True, False)

    (tmp_path / "backups").rename(tmp_path / "unplugged")
    (tmp_path / "backups").touch()
    operator.fails("overview/back_up")
    assert "Backups are failing" in operator.read("overview")
