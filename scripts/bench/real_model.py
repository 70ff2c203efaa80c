"""A real model for the runs that need one: SmolLM2 on llama-server or Ollama, behind a relay that records each call."""

import json
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import getpid
from pathlib import Path

import httpx
from harness import BENCH, CACHE, Server, free_ports, peer_venv, run, serving

MODEL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


@dataclass
class Call:
    request: dict
    response: bytes = b""

    @property
    def prompt(self) -> str:
        return json.dumps(self.request["messages"], ensure_ascii=False)


def _program(package: str, name: str) -> Path:
    """Each has an environment of its own: Ollama crashes beside llama.cpp's libraries."""
    program = CACHE / package / "bin" / name
    if not program.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"Install micromamba, which fetches {package}.")
        print(f"Installing {package} in {program.parents[1]}", file=sys.stderr)
        run(["micromamba", "create", "-y", "-p", program.parents[1], "-c", "conda-forge", f"{package}=*=cpu*"])
    return program


def weights(size: str) -> Path:
    name = f"SmolLM2-{size}-Instruct"
    converted = CACHE / name / "model-q8.gguf"
    if not converted.exists():
        tools = peer_venv("gguf", "gguf", "safetensors", "ml_dtypes", "sentencepiece", "huggingface_hub")
        run([tools / "hf", "download", f"HuggingFaceTB/{name}", *MODEL_FILES, "--local-dir", CACHE / name])
        run([tools / "python", BENCH / "to_gguf.py", CACHE / name, CACHE / name / "unfinished"])
        (CACHE / name / "unfinished").rename(converted)
    return converted


@contextmanager
def real_model(
    reply_tokens: int, size: str = "135M", context: int = 8192, template: str = ""
) -> Iterator[tuple[Server, list[Call]]]:
    """The address to give Emma, and the calls that have reached it so far."""
    [port] = free_ports(1)
    program = _program("llama.cpp", "llama-server")
    command = [program, "-m", weights(size), "--host", "127.0.0.1", "--port", port, "--jinja", "--offline"]
    # One thread: several wait on each other, and crawl when a browser takes a core from one of them.
    options = ["-c", context, "-t", 1, "--temp", 0, "--n-predict", reply_tokens]
    options += ["--chat-template", template] if template else []
    with serving([*command, *options], port) as llama, _relayed(llama) as relayed:
        yield relayed


@contextmanager
def real_ollama(reply_tokens: int) -> Iterator[tuple[Server, list[Call]]]:
    """The same on Ollama, with its default context."""
    [port], program = free_ports(1), _program("ollama", "ollama")
    with tempfile.TemporaryDirectory() as folder:
        settings = {"HOME": folder, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        parameters = {"num_thread": 1, "temperature": 0, "num_predict": reply_tokens}
        lines = [f"FROM {weights('135M')}", *(f"PARAMETER {name} {value}" for name, value in parameters.items())]
        Path(folder, "Modelfile").write_text("\n".join(lines))
        with serving([program, "serve"], port, "/", **settings) as ollama, _relayed(ollama) as relayed:
            run([program, "create", "stub"], Path(folder), **settings)
            yield relayed


@contextmanager
def _relayed(server: Server) -> Iterator[tuple[Server, list[Call]]]:
    calls: list[Call] = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            call = Call(json.loads(body or "{}"))
            if self.path.endswith("/chat/completions"):
                calls.append(call)
            with (
                suppress(ConnectionError, httpx.TransportError),
                http.stream(self.command, self.path, content=body) as response,
            ):
                self.send_response(response.status_code)
                self.send_header("Content-Type", response.headers["Content-Type"])
                self.end_headers()
                for data in response.iter_bytes():
                    call.response += data
                    self.wfile.write(data)

        do_GET = do_POST

        def log_message(self, *_: object) -> None:
            pass

    with (
        httpx.Client(base_url=server.url, timeout=1800, trust_env=False) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay,
    ):
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield Server(getpid(), relay.server_port), calls
        finally:
            relay.shutdown()
