"""One Emma for each file of these tests, with new people for each test."""

import asyncio
import itertools
import threading
from contextlib import contextmanager

import pytest

from emma.app.selftest.model import echo
from emma.app.selftest.world import World
from emma.features.web import fetching
from tests.features.outside import radicale_server
from tests.features.outside.internet import Internet
from tests.features.outside.talking import Talk

_numbers = itertools.count()


@pytest.fixture(scope="module")
def _internet():
    internet, loop, may_connect = Internet(), asyncio.new_event_loop(), fetching.may_connect
    loop.run_until_complete(internet.start())
    (thread := threading.Thread(target=loop.run_forever)).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fetching, "ThreadedResolver", internet.resolver)
        patch.setattr(fetching, "may_connect", lambda host, port: port == internet.port or may_connect(host, port))
        yield internet
    asyncio.run_coroutine_threadsafe(internet.stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def internet(_internet):
    _internet.fault = None
    for record in (_internet.pages, _internet.results, _internet.requests, _internet.private_requests):
        record.clear()
    return _internet


@pytest.fixture(scope="session")
def radicale(tmp_path_factory):
    with radicale_server.running(tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture
def account(radicale):
    return radicale[1]()


@pytest.fixture(scope="module")
def _world(tmp_path_factory, _internet, radicale):
    with World(tmp_path_factory.mktemp("emma"), **_internet.settings, EMMA_CALENDAR_HOSTS=radicale[0]) as world:
        yield world


@pytest.fixture
def world(_world, internet):
    _world.model.behave = echo
    return _world


@pytest.fixture
def alice(world):
    return world.add_person(f"Alice{next(_numbers)}")


@pytest.fixture
def bob(world):
    return world.add_person(f"Bob{next(_numbers)}")


@pytest.fixture
def talk(alice):
    return Talk(alice)


@pytest.fixture
def switched(world):
    @contextmanager
    def switched(name, **setting):
        world.admin("tools.switch", name=name, **setting)
        try:
            yield
        finally:
            world.admin("tools.switch", name=name, is_on=True)

    return switched
