from contextlib import ExitStack
from itertools import count

import msgspec
import pytest

from emma.app.selftest.world import World
from emma.base.levels import Level
from emma.models.catalog import ModelDefinition, StoredModel

numbers = count()


@pytest.fixture(scope="package")
def shared_world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("emma"), EMMA_EXTRACT="false") as world:
        yield world


@pytest.fixture
def meet(shared_world):
    """Starts a server, adds its model, and returns the server with a new person who has chosen it."""
    with ExitStack() as stack:

        def meet(server, url=None, **settings):
            stack.enter_context(server)
            name = f"m{next(numbers)}"
            settings = {"url": url(server) if url else f"http://127.0.0.1:{server.port}/v1", **settings}
            add(shared_world, name, ModelDefinition({"name": server.name, **settings}, Level.SENSITIVE))
            person = shared_world.add_person(name)
            person.say(f"/model {name}")
            server.client = shared_world.services.models.named(name).client
            return server, person

        yield meet


def add(world, name, definition):
    row = {"name": name, "definition": msgspec.json.encode(definition).decode(), "key": None}
    world.run(world.services.models.change(lambda tx: tx.insert(StoredModel, **row)))
