"""What the benchmarks share: scratch servers on loopback, an Emma driven from outside, and peers' environments.

EMMA_BENCH_CACHE names the folder where downloads are kept.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx
import psutil

CHECKOUT = Path(__file__).resolve().parents[2]
BENCH = CHECKOUT / "scripts" / "bench"
CACHE = Path(os.environ.get("EMMA_BENCH_CACHE") or CHECKOUT / ".cache")
START_TIMEOUT = 180
PORT_SETTINGS = ("EMMA_API_PORT", "EMMA_OPENWEBUI_PORT", "EMMA_PUBLIC_PORT", "EMMA_CONSOLE_PORT")

Command = Sequence[str | int | Path]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """This shell's, without its own Emma settings, so that what is measured is the defaults."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("EMMA_", "SAFETY_"))}
    return {**kept, **settings}


def run(command: Command, cwd: Path = CHECKOUT, /, **settings: str) -> str:
    """The command's standard output. A failure ends the benchmark with what the command said."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment(settings), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)[:300]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def client(self, key: str) -> httpx.Client:
        """Any answer but a success raises, so that a refusal is never timed as work."""
        return httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"},
            event_hooks={"response": [_require_success]},
            timeout=300,
            trust_env=False,
            verify=False,
        )

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self._processes())

    def rss_mb(self) -> float:
        return sum(process.memory_info().rss for process in self._processes()) / 1e6

    def _processes(self) -> list[psutil.Process]:
        root = psutil.Process(self.pid)
        return [root, *root.children(recursive=True)]


def _require_success(response: httpx.Response) -> None:
    if not response.is_success:
        raise RuntimeError(f"{response.request.url.path} answered {response.status_code}: {response.read()[:500]!r}")


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success  # Plain HTTP needs no certificates
    except httpx.TransportError:
        return False


@contextmanager
def serving(
    command: Command, port: int, health: str = "/health", cwd: Path = CHECKOUT, /, **settings: str
) -> Iterator[Server]:
    """Runs a server for the length of the block, which starts once `health` answers."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(words, env=environment(settings), cwd=cwd, stdout=output, stderr=output)
        server = Server(process.pid, port)
        try:
            deadline = time.monotonic() + START_TIMEOUT
            while not _answers(server.url + health):
                if process.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    sys.exit(f"{' '.join(words)} did not start:\n{output.read()[-3000:]}")
                time.sleep(0.1)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def stub_model(*options: str | int) -> Iterator[Server]:
    """A model that answers at once. With `--record`, `seen(stub)` gives the requests that it got."""
    [port] = free_ports(1)
    with serving([sys.executable, BENCH / "stub_model.py", "--port", port, *options], port, "/v1/models") as stub:
        yield stub


def seen(model: Server) -> list[dict]:
    return httpx.get(f"{model.url}/seen", trust_env=False).json()


class Emma:
    """A checkout's Emma with a data folder and ports of its own, reached only as its users reach it."""

    def __init__(self, home: Path, checkout: Path = CHECKOUT) -> None:
        self.checkout = checkout
        self.home = home
        self.ports = dict(zip(PORT_SETTINGS, free_ports(len(PORT_SETTINGS)), strict=True))
        self.settings = {"EMMA_HOME": str(home), **{name: str(port) for name, port in self.ports.items()}}

    def cli(self, *arguments: str | Path) -> str:
        return run([sys.executable, "-m", "emma", *arguments], self.checkout, **self.settings)

    def add_people(self, names: Iterable[str]) -> dict[str, str]:
        """Each new person's personal key, by name."""
        people = list(names)
        self.cli("people", "add", *people)
        return dict(zip(people, self.cli("keys", "add", *people).split(), strict=True))

    @contextmanager
    def serve(self, model: Server | None = None, **settings: str) -> Iterator[Server]:
        """The daemon, as seen on its API port."""
        if model:
            settings = {"EMMA_MODEL_URL": f"{model.url}/v1", "EMMA_MODEL_NAME": "stub", **settings}
        if "EMMA_EMBEDDING" not in {**self.settings, **settings} and self.checkout == CHECKOUT:
            _fetch_embedding_model()
        command = [sys.executable, "-m", "emma", "serve"]
        with serving(
            command, self.ports["EMMA_API_PORT"], "/health", self.checkout, **self.settings, **settings
        ) as daemon:
            yield daemon


@cache
def _fetch_embedding_model() -> None:
    """Until it is there Emma searches by words alone, and a benchmark on a new machine would measure that."""
    with scratch_emma() as emma:
        emma.settings["EMMA_TRANSCRIPTION"] = "off"
        emma.cli("models", "fetch")


@contextmanager
def scratch_emma(checkout: Path = CHECKOUT) -> Iterator[Emma]:
    with tempfile.TemporaryDirectory(prefix="emma-") as folder:
        yield Emma(Path(folder) / "home", checkout)


def remember(daemon: Server, key: str, memories: Iterable[str]) -> None:
    with daemon.client(key) as http:
        for text in memories:
            http.post("/v1/memories", json={"text": text})


def peer_venv(name: str, *requirements: str, without: Sequence[str] = ()) -> Path:
    """The `bin` folder of a cached environment that holds `requirements`, less the dependencies in `without`."""
    folder, wanted = CACHE / name, repr((requirements, tuple(without)))
    stamp = folder / "installed.txt"
    if not stamp.is_file() or stamp.read_text() != wanted:
        print(f"Installing {' '.join(requirements)} in {folder}", file=sys.stderr)
        uv = [sys.executable, "-m", "uv"]
        run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder])
        excludes = folder / "excludes.txt"
        excludes.write_text("\n".join(without))
        run([*uv, "pip", "install", "--python", folder / "bin" / "python", "--excludes", excludes, *requirements])
        stamp.write_text(wanted)
    return folder / "bin"
