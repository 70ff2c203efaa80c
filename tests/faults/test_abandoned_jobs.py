import asyncio
import gc
from contextlib import suppress

from emma.base.worker import JobFailed, Worker
from emma.models.embedding.backends import LocalBackend, embedded_model


def test_an_embedding_job_that_fails_after_its_search_gave_up_logs_no_traceback(monkeypatch, caplog):
    async def dies_late(*arguments, **options):
        await asyncio.sleep(0.01)
        raise JobFailed("The process that worked on it crashed.", code="job_crashed")

    async def give_up():
        with suppress(TimeoutError):
            async with asyncio.timeout(0):
                await LocalBackend(embedded_model(None), Worker()).encode(["a"], 8, "", False)
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})

    monkeypatch.setattr(Worker, "run", dies_late)
    asyncio.run(give_up())
    gc.collect()
    assert "never retrieved" not in caplog.text
