"""Changes to Emma's process that are made before its command runs."""

import ctypes
import os
import resource
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from emma.features.tools import toolbox
from emma.features.web import fetching
from emma.models.embedding import backends, embedder
from emma.models.transcription import embedded, transcriber

CAP = 600_000_000  # Of heap and stacks
SHORT_WAIT = 4


def drop_capabilities() -> None:
    """Without them, file modes bind root as they bind any user."""
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, none) == 0


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def start_afresh() -> None:
    """Becomes a new interpreter, whose memory is that of a user's daemon and not of a fork with the rig in it."""
    os.execv(sys.executable, [sys.executable, "-P", Path(__file__).with_name("weighed.py"), *sys.argv[1:]])


def fetch_as_converted(revision: str, files: list[str]) -> None:
    """Has the embedded model downloaded in the form in which it runs."""
    model = replace(backends.embedded_model(None), revision=revision, files=files, convert=_copy_files)
    backends.embedded_model = embedder.embedded_model = lambda own_copy: model


def fetch_whisper_as_converted(revision: str, files: list[str]) -> None:
    model = replace(embedded.whisper_model("tiny", None), revision=revision, files=files, convert=_copy_files)
    transcriber.whisper_model = lambda size, own_copy: model


def shorten_waits() -> None:
    """So that a run need not wait out the real limits for a server or a download that hangs."""
    fetching.PATIENCE = embedded.FETCH_PATIENCE = SHORT_WAIT
    toolbox.REST = 0


def _copy_files(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)


def allow_port(port: int) -> None:
    """Lets `read_page` reach the rig's own web server, and nothing else."""
    fetching.may_connect = lambda *address: address == ("127.0.0.1", port)
