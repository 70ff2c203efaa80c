"""Keeps glibc's allocator from holding memory that Emma has freed. Other systems' allocators are left alone."""

import asyncio
import ctypes
import os
import platform

from emma.base.background import every

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # From malloc.h
LARGEST_REUSED = 4_000_000  # Bytes
TRIM_EVERY = 30  # Seconds

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call it before any thread starts.

    Each open file has a thread, and glibc would give those up to eight heaps a core, none of which can use what
    another has freed. The threads mostly take turns at the interpreter's lock, so they seldom meet at the heap's.
    """
    if _glibc and "MALLOC_ARENA_MAX" not in os.environ:
        _glibc.mallopt(M_ARENA_MAX, 1)


def reuse_large_blocks() -> None:
    """Keeps a few freed megabytes until the next trim.

    A long chat's body is copied several times in each turn, and pages that come anew from the system cost more than
    the copying does.
    """
    if _glibc:
        _glibc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
        _glibc.mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_REUSED)


async def keep_trimming() -> None:
    """Gives free pages back to the system. By itself glibc does so only at the heap's end."""
    if glibc := _glibc:
        await every(TRIM_EVERY, lambda: asyncio.to_thread(glibc.malloc_trim, 0))
