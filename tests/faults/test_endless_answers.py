"""An MCP server cannot fill the daemon's memory with its answer."""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.features.tools.calendar_server import Calendar


class Padding(BaseHTTPRequestHandler):
    """Passes on a real server's answers as JSON, after `padding` spaces."""

    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        real = httpx.post(server.real, content=body, headers=headers, trust_env=False, verify=False)
        content = b" " * server.padding + json.dumps(json.loads(real.text.split("data: ")[-1])).encode()
        self.send_response(real.status_code)
        self.send_header("Content-Type", "application/json")
        if server.packs:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(gzip.compress(content) if server.packs else content)


@pytest.mark.parametrize("packs", [False, True])
def test_a_large_answer_is_taken_and_a_huge_one_is_refused(world, alice, packs):
    def connect():
        return alice.request("PUT", "/v1/tools/desk/credential", {"secret": "alice-token"})

    with Calendar().serving() as real, ThreadingHTTPServer(("127.0.0.1", 0), Padding) as server:
        server.real, server.packs, server.padding = real.url, packs, 1_000_000
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        world.admin("tools.add", name="desk", url=f"http://127.0.0.1:{server.server_port}", credential="Authorization")
        world.admin("tools.grant", name="desk", roles=["member"])
        large = connect()
        server.padding = 40_000_000
        huge = connect()
        server.shutdown()
    assert large.is_success
    assert "desk gave no proper answer (> 30 MB)" in huge.text
