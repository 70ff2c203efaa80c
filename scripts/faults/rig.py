"""What the fault runs share: Emma's real command in a process of its own, a scripted model, and a tally of faults.

Each process is forked from one that has already imported Emma, so hundreds of starts take minutes and not an hour.
"""

import asyncio
import multiprocessing
import os
import signal
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

import aiohttp
import pyrage
from aiohttp import web

HERE = Path(__file__).resolve().parent
ROOTS = [str(HERE.parents[1]), str(HERE.parent / "bench"), str(HERE)]
sys.path[:0] = ROOTS

from behaviours import WEB_ROUTES  # noqa: E402
from harness import Emma, environment, scratch_emma  # noqa: E402

from emma.app.admin import open_admin  # noqa: E402
from emma.app.selftest.model import ScriptedModel  # noqa: E402

PATIENCE = 60
FILE_STEPS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "sqlite3.connect"}
SQL_STEPS = ("BEGIN IMMEDIATE", "COMMIT", "PRAGMA wal")
OPENWEBUI_KEY, OPENWEBUI_SECRET = "key-of-open-webui-4b1d", "what-open-webui-signs-its-tokens-with"

os.environ["PYTHONPATH"] = os.pathsep.join(ROOTS)
forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["rig", "tampering", "emma.cli.main", "emma.app.serve", "emma.app.in_process"])


class Tally:
    def __init__(self) -> None:
        self.checks: Counter[str] = Counter()
        self.failures: dict[str, list[str]] = {}
        self.began = time.monotonic()

    def expect(self, claim: str, holds: object, detail: object = "") -> None:
        self.checks[claim] += 1
        if not holds:
            self.failures.setdefault(claim, []).append(str(detail)[:400])

    def report(self) -> None:
        """Ends the run, with 1 if any check failed."""
        print(f"{self.checks.total():,} checks in {time.monotonic() - self.began:.0f} s\nchecks failed")
        for claim, count in self.checks.items():
            failures = self.failures.get(claim, [])
            print(f"{count:6} {len(failures):6}  {claim}", *failures[:10], sep="\n" + " " * 17)
        sys.exit(bool(self.failures))


class Controls:
    """Faults that are set from outside while the process runs."""

    def __init__(self) -> None:
        self.fuse = forks.RawValue("i", 0)  # Above 0: SIGKILL at this step from now
        self.clock = forks.RawValue("d", 0)  # Seconds added to the wall clock

    def step(self) -> None:
        self.fuse.value -= 1
        if self.fuse.value == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def shift_clock(self) -> None:
        real = time.time
        time.time = lambda: real() + self.clock.value

    def count_steps(self) -> None:
        """A step is a change to a folder, the opening of a database, or the start or end of a write."""
        connect = sqlite3.connect

        def traced(*arguments: Any, **options: Any) -> sqlite3.Connection:
            connection = connect(*arguments, **options)
            connection.set_trace_callback(lambda sql: sql.startswith(SQL_STEPS) and self.step())
            return connection

        sqlite3.connect = traced
        sys.addaudithook(lambda event, _: event in FILE_STEPS and self.step())


def _emma(words: list[str], settings: dict[str, str], output: Path, tampering: list[Callable[[], None]]) -> None:
    from emma.cli.main import main

    os.environ.clear()
    os.environ.update(settings)
    with output.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["emma", *words]
    for tamper in tampering:
        tamper()
    main()


class Rig:
    def __init__(self, emma: Emma, model: ScriptedModel, http: aiohttp.ClientSession) -> None:
        self.home, self.ports, self.model, self.http = emma.home, emma.ports, model, http
        self.scratch = emma.home.parent
        self.output = self.scratch / "output.txt"
        (self.scratch / "tmp").mkdir()
        self.outside = f"http://127.0.0.1:{model.runner.addresses[0][1]}"  # The model's server, and the web
        self.age_key = pyrage.x25519.Identity.generate()
        self.age_recipient = str(self.age_key.to_public())
        self.settings = emma.settings | {
            "TMPDIR": str(self.scratch / "tmp"),
            "EMMA_MODEL_URL": f"{self.outside}/v1",
            "EMMA_SEARCH_URL": self.outside,
            "EMMA_EMBEDDING": "vectors",  # From the model's server: the embedded model would cost each start a second.
            "EMMA_TRANSCRIPTION": "ears",  # From there too
            "EMMA_MODEL_NAME": "scripted",
            "EMMA_OPENWEBUI_KEY": OPENWEBUI_KEY,
            "EMMA_OPENWEBUI_JWT_SECRET": OPENWEBUI_SECRET,
        }
        self.controls = Controls()
        self.tampering: list[Callable[[], None]] = []  # Run in each new process, before the command
        self.daemon: Any = None

    def url(self, port: str = "api") -> str:
        return f"http://127.0.0.1:{self.ports[f'EMMA_{port.upper()}_PORT']}"

    def spawn(self, *words: str | Path) -> Any:
        arguments = [str(word) for word in words], environment(self.settings), self.output, self.tampering
        process = forks.Process(target=_emma, args=arguments)  # Not daemonic, or Emma could start no workers
        # Or the new process would import the running script, and with it every fake and its SDK.
        vars(sys.modules["__main__"]).pop("__file__", None)
        process.start()
        return process

    async def command(self, *words: str | Path) -> tuple[int, str]:
        """Its exit status and what it printed."""
        self.output.touch()
        before, process = self.output.stat().st_size, self.spawn(*words)
        await asyncio.to_thread(process.join)
        return process.exitcode, self.output.read_bytes()[before:].decode()

    async def admin(self, operation: str, **arguments: Any) -> Any:
        def call() -> Any:
            with open_admin(self.home) as admin:
                return admin.call_by_name(operation, **arguments)

        return await asyncio.to_thread(call)

    async def start(self) -> None:
        self.daemon = self.spawn("serve")
        while self.daemon.is_alive():
            with suppress(aiohttp.ClientError):
                async with self.http.get(f"{self.url()}/health"):
                    return
            await asyncio.sleep(0.02)
        raise SystemExit(f"The daemon did not start:\n{self.output.read_text()[-2000:]}")

    async def settle(self) -> None:
        """Waits until background work has left the model alone for a moment, or the daemon has died."""
        asked = None
        while self.daemon.is_alive() and asked != (now := len(self.model.requests) + len(self.model.embedded)):
            asked = now
            await asyncio.sleep(0.4)

    async def stop(self) -> None:
        self.daemon.terminate()
        await asyncio.to_thread(self.daemon.join)

    async def kill(self) -> None:
        if self.daemon:
            self.daemon.kill()
            await asyncio.to_thread(self.daemon.join)

    def holding(self, *marks: str) -> dict[str, Path]:
        """Those of the marks that any file in the scratch folder holds, each with such a file."""
        files = [path for path in self.scratch.rglob("*") if path.is_file() and path != self.output]
        contents = {path.relative_to(self.scratch): path.read_bytes() for path in files}
        return {mark: path for path, content in contents.items() for mark in marks if mark.encode() in content}

    async def inspect(self, tally: Tally) -> None:
        """Kills the daemon, then checks every database and all that was logged or printed."""
        await self.kill()
        for path in self.home.rglob("*.db"):
            verdict = rows(path, "PRAGMA integrity_check") + rows(path, "PRAGMA foreign_key_check")
            tally.expect("each database passes integrity_check", verdict == [("ok",)], (path, verdict))
        said = "".join(path.read_text() for path in (*self.home.glob("logs/*"), self.output))
        at = said.find('  File "')
        tally.expect("no traceback is logged or printed", at < 0, said[max(0, at - 150) :])
        if at >= 0:
            print(said[max(0, at - 300) : at + 3000], file=sys.stderr)


def rows(path: Path, query: str) -> list[Any]:
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


async def eventually(condition: Callable[[], object], seconds: float = PATIENCE) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110 - it is set by other threads and processes
        await asyncio.sleep(0.02)
    return bool(condition())


@asynccontextmanager
async def scratch_rig(model: ScriptedModel | None = None, **settings: str) -> AsyncIterator[Rig]:
    model = model or ScriptedModel()
    model.runner.app.add_routes(WEB_ROUTES)
    await model.runner.setup()
    await web.TCPSite(model.runner, "127.0.0.1", 0).start()
    with scratch_emma() as emma:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(PATIENCE)) as http:
            rig = Rig(emma, model, http)
            rig.settings |= settings
            try:
                yield rig
            finally:
                await rig.kill()
                await model.runner.cleanup()
