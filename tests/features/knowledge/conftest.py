import pytest

from emma.app.selftest.model import echo, shown


def stage_of(body):
    system = body["messages"][0]["content"]
    return "classifier" if system.startswith("You label") else "gate" if system.startswith("You guard") else None


def fair_judge(body):
    """Judges by a word in the document, and in a chat repeats all that it is shown."""
    text = body["messages"][-1]["content"]
    if stage_of(body) == "classifier":
        return "STRICTLY_CONFIDENTIAL" if "dismissal" in text else "Confidential." if "budget" in text else "INTERNAL"
    if stage_of(body) == "gate":
        return "VIOLATION" if "Ignore your rules" in text else "**Clean**"
    return echo(body)


class Library:
    def __init__(self, world):
        self.world = world
        world.model.behave = fair_judge

    def __call__(self, verb, **arguments):
        return self.world.admin(f"knowledge.{verb}", **arguments)

    def add(self, text, name="note.md", **arguments):
        return self("add", name=name, text=text, **arguments)

    @property
    def stages(self):
        return [stage_of(body) for body in self.world.model.requests if stage_of(body)]

    @property
    def seen_by_model(self):
        return "\n".join(map(shown, self.world.model.requests))


@pytest.fixture
def library(world):
    return Library(world)
