"""A model's download that goes wrong leaves nothing that spoils the next."""

import asyncio
import json

import pytest

from emma.base.errors import SetupError
from emma.base.worker import Worker
from emma.models.cache import EmbeddedModel
from emma.models.embedding.backends import ServerBackend
from tests.faults.hub import COMMIT, open_hub
from tests.helpers import eventually

WEIGHTS = list(range(100_000))


def convert(source, target):
    (target / "sum").write_text(str(sum(json.loads((source / "weights.json").read_text()))))


def fetch_without_pauses():
    import time

    time.sleep = lambda seconds: None  # The hub's client waits between its tries.
    MODEL.fetch()


MODEL = EmbeddedModel("maker/sample", COMMIT, ["weights.json"], 1, convert)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with open_hub({"weights.json": json.dumps(WEIGHTS).encode()}) as hub:
        for name, value in (hub.settings | {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        yield hub


@pytest.fixture
def worker():
    with asyncio.Runner() as runner:
        worker = Worker()
        worker.fetching = lambda: worker.run(fetch_without_pauses, owner="")
        worker.finish = runner.run
        yield worker
        runner.run(worker.close())


def is_whole_and_alone():
    beside = {path.suffix for path in MODEL.folder.parent.iterdir()} - {".lock", MODEL.folder.suffix}
    return (MODEL.folder / "sum").read_text() == str(sum(WEIGHTS)) and not beside


def test_a_download_that_is_cut_off_or_garbled_fails_clearly_and_the_next_succeeds(hub, worker):
    for hub.fault, cause in (("cut", "could not be downloaded"), ("garble", "arrived damaged")):
        with pytest.raises(SetupError, match=cause):
            worker.finish(worker.fetching())
        assert not MODEL.folder.exists()
    hub.fault = None
    worker.finish(worker.fetching())
    assert is_whole_and_alone()


def test_downloads_that_are_killed_do_not_pile_up(hub, worker):
    def parts():
        return set(MODEL.folder.parent.rglob("*.incomplete"))

    async def kill_midway():
        earlier, job = parts(), asyncio.create_task(worker.fetching())
        await asyncio.to_thread(eventually, lambda: parts() - earlier)
        job.cancel()
        await asyncio.wait([job])

    hub.fault = "stall"
    for _ in range(2):
        worker.finish(kill_midway())
    assert len(parts()) == 1
    hub.fault = None
    worker.finish(worker.fetching())
    assert is_whole_and_alone()


def test_a_model_that_the_operator_fetches_after_a_failure_is_taken_up_at_once(start_world, monkeypatch):
    async def fail(backend):
        raise SetupError("It could not be downloaded.")

    monkeypatch.setattr("emma.models.embedding.embedder.PAUSE_AFTER_FAULT", 0.05)
    monkeypatch.setattr(ServerBackend, "prepare", fail)
    monkeypatch.setattr(ServerBackend, "is_prepared", False)
    world = start_world(EMMA_EMBEDDING="vectors")
    world.add_person("Alice").say("/remember My dog is called Rex")
    assert not world.model.embedded
    ServerBackend.is_prepared = True
    eventually(lambda: any("Rex" in text for text in world.model.embedded))
