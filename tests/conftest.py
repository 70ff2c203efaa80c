import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from aiohttp import ThreadedResolver
from hypothesis import settings

from emma.app.selftest.world import World
from emma.features.web import fetching

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class NoNames(ThreadedResolver):
    async def resolve(self, host, port=0, family=0):
        raise OSError(f"Tests reach no real service, such as {host}.")


@pytest.fixture(scope="session", autouse=True)
def no_internet():
    """A scripted model may ask for the weather, or for any page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fetching, "ThreadedResolver", NoNames)
        patch.setattr(fetching, "proxy_for", lambda url: None)
        yield


@pytest.fixture
def start_world(tmp_path_factory):
    """Starts a daemon with the given settings, on a folder of its own and with a scripted model."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(World(tmp_path_factory.mktemp("emma"), **settings))


@pytest.fixture
def world(start_world):
    return start_world()


@pytest.fixture
def model(world):
    return world.model


@pytest.fixture
def alice(world):
    return world.add_person("Alice")


@pytest.fixture
def bob(world):
    return world.add_person("Bob")


@pytest.fixture
def run_emma():
    """Runs the real command on a data folder. It must succeed unless `ok=False`, and then it must fail cleanly."""

    def run(folder, *arguments, ok=True, input=None, **environment):
        result = subprocess.run(
            [sys.executable, "-m", "emma", *map(str, arguments)],
            env={
                **os.environ,
                "EMMA_EMBEDDING": "off",
                "EMMA_TRANSCRIPTION": "off",
                "EMMA_HOME": str(folder),
                "PYTHONPATH": str(ROOT),
                **environment,
            },
            input=input or "",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (result.returncode == 0) == ok, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
