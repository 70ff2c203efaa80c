"""Changes to Emma's process that are made before its command runs."""

import ctypes
import os
import resource
import sys

from emma.features.web import fetching

CAP = 600_000_000  # Of heap and stacks


def drop_capabilities() -> None:
    """Without them, file modes bind root as they bind any user."""
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, none) == 0


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def start_afresh() -> None:
    """Becomes a new interpreter, whose memory is that of a user's daemon and not of a fork with the rig in it."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", *sys.argv])


def allow_port(port: int) -> None:
    """Lets `read_page` reach the rig's own web server, and nothing else."""
    fetching.may_connect = lambda *address: address == ("127.0.0.1", port)
