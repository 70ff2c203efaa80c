import pytest
from aiohttp import web

from emma.app.selftest.model import ScriptedModel


@pytest.fixture
def add_model(start_world):
    """Starts another scripted server beside a world, adds it under a name, and returns it."""
    started = []

    def add(world, name, **options):
        server = ScriptedModel()
        world.run(server.runner.setup())
        world.run(web.TCPSite(server.runner, "127.0.0.1", 0).start())
        started.append((world, server))
        server.url = f"http://127.0.0.1:{server.runner.addresses[0][1]}/v1"
        world.admin("models.add", name=name, url=server.url, **options)
        return server

    yield add
    for world, server in started:
        world.run(server.runner.cleanup())
