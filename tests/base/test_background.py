import asyncio

import pytest

from emma.base.background import Deferred, Once, keep_running, until_set
from emma.base.rate_limit import MAX_KEYS, RateLimit
from tests.helpers import later


def test_failed_work_is_reported_and_run_again_until_it_returns():
    faults, reported = [KeyError(), ValueError()], []

    async def work():
        if faults:
            raise faults.pop()

    asyncio.run(keep_running(work, lambda error: reported.append(type(error)) or 0))
    assert reported == [ValueError, KeyError]


def test_requests_share_a_deferred_run_and_one_during_it_gets_another():
    async def main():
        runs = asyncio.Queue()

        async def work():
            seen.append(len(seen))
            if len(seen) == 1:
                deferred.request()
            runs.put_nowait(None)

        deferred = Deferred(0, work)
        for _ in range(5):
            deferred.request()
        for _ in range(2):
            await asyncio.wait_for(runs.get(), 15)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    seen = []
    asyncio.run(main())
    assert seen == [0, 1]


def test_work_is_done_once_for_callers_together_and_again_only_after_a_failure():
    tries = []

    async def work():
        tries.append(None)
        await asyncio.sleep(0)
        if len(tries) == 1:
            raise OSError

    async def main():
        once = Once(work)
        with pytest.raises(OSError):
            await once()
        await asyncio.gather(once(), once(), once())

    asyncio.run(main())
    assert len(tries) == 2


def test_a_rate_limit_counts_each_key_within_a_moving_window():
    limit = RateLimit(2, 600)

    def take(keys):  # The moved clock spares whatever is called from close to pytest itself.
        return asyncio.run(asyncio.to_thread(lambda: [limit.take(key) for key in keys]))

    assert take("a") == [True]
    with later(minutes=6):
        assert take("aab") == [True, False, True]
    with later(minutes=11):
        assert take("aa") == [True, False]


def test_a_rate_limit_forgets_its_oldest_key_rather_than_grow():
    limit = RateLimit(1, 600)
    assert all(limit.take(key) for key in range(MAX_KEYS + 1))
    assert limit.is_reached(MAX_KEYS) and not limit.is_reached(0)


@pytest.mark.parametrize("steps_between", range(4))
def test_a_wait_that_is_cancelled_just_as_its_event_comes_still_stops(steps_between):
    async def wait_twice(event):
        await until_set(event, 60)
        await until_set(asyncio.Event(), 2)

    async def main():
        waiting = asyncio.create_task(wait_twice(event := asyncio.Event()))
        await asyncio.sleep(0.01)
        event.set()
        for _ in range(steps_between):
            await asyncio.sleep(0)
        waiting.cancel()
        await asyncio.wait([waiting])
        return waiting.cancelled()

    assert asyncio.run(main())
