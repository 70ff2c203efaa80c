"""A real model for the runs that need one: SmolLM2-135M on llama-server, behind a relay that records each call."""

import json
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import getpid
from pathlib import Path

import httpx
from harness import CACHE, Server, free_ports, kit_file, peer_venv, run, serving

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


@dataclass
class Call:
    request: dict
    response: bytes = b""

    @property
    def prompt(self) -> str:
        return json.dumps(self.request["messages"], ensure_ascii=False)


def _llama_server() -> Path:
    program = CACHE / "llama.cpp" / "bin" / "llama-server"
    if not program.exists():
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba, which fetches llama.cpp.")
        print(f"Installing llama.cpp in {program.parents[1]}", file=sys.stderr)
        run(["micromamba", "create", "-y", "-p", program.parents[1], "-c", "conda-forge", "llama.cpp=*=cpu*"])
    return program


def _weights() -> Path:
    download = CACHE / MODEL.split("/")[1]
    weights = download / "model-q8.gguf"
    if not weights.exists():
        tools = peer_venv("gguf", "gguf", "numpy", "huggingface_hub")
        run([tools / "hf", "download", MODEL, *MODEL_FILES, "--local-dir", download])
        run([tools / "python", kit_file("to_gguf.py"), download, download / "unfinished"])
        (download / "unfinished").rename(weights)
    return weights


@contextmanager
def real_model(reply_tokens: int) -> Iterator[tuple[Server, list[Call]]]:
    """The address to give Emma, and the calls that have reached it so far."""
    [port] = free_ports(1)
    command = [_llama_server(), "-m", _weights(), "--host", "127.0.0.1", "--port", port, "--jinja", "--offline"]
    # One thread: several wait on each other, and crawl when a browser takes a core from one of them.
    options = ["-c", 8192, "-t", 1, "--temp", 0, "--n-predict", reply_tokens]
    calls: list[Call] = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            calls.append(call := Call(json.loads(body)))
            with http.stream("POST", self.path, json=call.request) as response, suppress(ConnectionError):
                self.send_response(response.status_code)
                self.send_header("Content-Type", response.headers["Content-Type"])
                self.end_headers()
                for data in response.iter_bytes():
                    call.response += data
                    self.wfile.write(data)

        def log_message(self, *_: object) -> None:
            pass

    with (
        serving([*command, *options], port) as llama,
        httpx.Client(base_url=llama.url, timeout=600, trust_env=False) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay,
    ):
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield Server(getpid(), relay.server_port), calls
        finally:
            relay.shutdown()
