"""A stand-in for the Hugging Face Hub, whose downloads go wrong on request."""

import hashlib
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0123456789abcdef" * 2 + "01234567"


class Hub(ThreadingHTTPServer):
    """Serves files by name. Its `fault` is "cut", "stall" or "garble", and befalls each file's second half."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Download)
        self.files, self.fault = files, None
        self.has_stalled, self.released = threading.Event(), threading.Event()

    @property
    def settings(self):
        url = f"http://127.0.0.1:{self.server_port}"
        return {"HF_ENDPOINT": url, "HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "0"}


class _Download(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path.partition(f"/resolve/{COMMIT}/")[2])
        if content is None:
            return self.send_error(404)
        start = int(found[1]) if (found := re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))) else 0
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", len(content) - start)
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return content, start

    def do_GET(self):
        if not (found := self.do_HEAD()):
            return
        (content, start), hub = found, self.server
        half = len(content) // 2
        spoilt = {"garble": content[:half].ljust(len(content), b"?"), "cut": content[:half], "stall": content[:half]}
        with suppress(ConnectionError):
            self.wfile.write(spoilt.get(hub.fault, content)[start:])
        if hub.fault == "stall":
            hub.has_stalled.set()
            hub.released.wait()

    def log_message(self, *arguments):
        pass


@contextmanager
def open_hub(files):
    with Hub(files) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.released.set()
            hub.shutdown()
