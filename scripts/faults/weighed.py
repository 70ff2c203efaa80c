"""The `emma` command, with an account of what holds its memory. SIGUSR1 has it write the account to a file."""

import _sqlite3
import ctypes
import importlib._bootstrap as importing
import json
import mmap
import os
import runpy
import signal
import sys
from collections import Counter
from importlib.machinery import ModuleSpec
from pathlib import Path

ACCOUNT = "memory.json"  # Beside the data folder

_load = importing._load_unlocked
_by_package: Counter[str] = Counter()


class _HeapInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = [(name, ctypes.c_size_t) for name in ("heap", *"bcd", "mapped", *"fg", "used", "free", "top")]


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def _load_and_weigh(spec: ModuleSpec) -> object:
    """Charges a package with what the process grows by while its modules load, less what they import."""
    before = _resident() - _by_package.total()
    try:
        return _load(spec)
    finally:
        package = spec.name.partition(".")[0]
        grown = _resident() - _by_package.total() - before
        _by_package["standard library" if package in sys.stdlib_module_names else package] += grown


def _write_account(*_: object) -> None:
    in_sqlite = ctypes.CDLL(_sqlite3.__file__).sqlite3_memory_used
    in_sqlite.restype = ctypes.c_int64
    account = {"all": _resident(), "interpreter": _bare, "SQLite": in_sqlite(), "modules": _by_package}
    heap_info = ctypes.CDLL(None).mallinfo2
    heap_info.restype = _HeapInfo
    account["heap"] = {"in use": (info := heap_info()).used + info.mapped, "free": info.free}
    draft = Path(os.environ["EMMA_HOME"]).with_name(f"{ACCOUNT}.new")
    draft.write_text(json.dumps(account))
    draft.rename(draft.with_name(ACCOUNT))


if __name__ == "__main__":
    _bare, importing._load_unlocked = _resident(), _load_and_weigh
    signal.signal(signal.SIGUSR1, _write_account)
    runpy.run_module("emma", run_name="__main__", alter_sys=True)
