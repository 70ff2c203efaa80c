"""Keeps glibc's allocator from holding memory that Emma has freed. Other systems' allocators are left alone."""

import asyncio
import ctypes
import os
import platform

from emma.base.background import every

M_ARENA_MAX = -8  # From malloc.h
TRIM_EVERY = 30  # Seconds

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call it before any thread starts.

    Each open file has a thread, and glibc would give those up to eight heaps a core, none of which can use what
    another has freed. The threads mostly take turns at the interpreter's lock, so they seldom meet at the heap's.
    """
    if _glibc and "MALLOC_ARENA_MAX" not in os.environ:
        _glibc.mallopt(M_ARENA_MAX, 1)


async def keep_trimming() -> None:
    """Gives free pages back to the system. By itself glibc does so only at the heap's end."""
    if glibc := _glibc:
        await every(TRIM_EVERY, lambda: asyncio.to_thread(glibc.malloc_trim, 0))
