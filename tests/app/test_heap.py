import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc's allocator is tuned.")

# Each thread frees all but every hundredth of its 10 MB, and stays, as a file's thread does.
CHURN = """
import asyncio, sys, threading, psutil
from emma.app import heap

def churn():
    kept.extend([b"x" * size for size in [2000] * 5000][::100])
    done.release()
    threading.Event().wait()

if "share" in sys.argv:
    heap.share_one_heap()
kept, done, before = [], threading.Semaphore(0), psutil.Process().memory_info().rss
for _ in range(6):
    threading.Thread(target=churn, daemon=True).start()
    done.acquire()

async def trim():
    asyncio.create_task(heap.keep_trimming())
    await asyncio.sleep(0.2)

if "trim" in sys.argv:
    asyncio.run(trim())
print((psutil.Process().memory_info().rss - before) / 1e6)
"""


def megabytes_held(*measures):
    return float(subprocess.check_output([sys.executable, "-c", CHURN, *measures], env={}))


def test_what_one_thread_frees_is_used_by_the_next_or_given_back():
    assert megabytes_held("share", "trim") < 5 < megabytes_held("share") < 20 < megabytes_held()
