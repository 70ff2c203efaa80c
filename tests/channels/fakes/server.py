"""What both fake services share: a loopback server on a thread of its own, and faults that can be scripted."""

import asyncio
import threading
import time
from collections import defaultdict, deque

from aiohttp import web

HANG_UP = "act, then hang up without an answer"


def units(text):
    return len(text.encode("utf-16-le")) // 2


class FakeService:
    """With `strict`, payloads in both directions are also checked against the service's SDK."""

    def __init__(self, *, strict=True):
        self.strict = strict
        self.calls = []  # (method, body) of every request with the right token
        self.sent = []  # What people were shown
        self.violations = []  # Requests that break the contract. No test may end with one.
        self.on_shown = lambda message: None
        self.down = False
        self.webhook_url = None
        self._faults = defaultdict(deque)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        app = web.Application()
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        self._thread.start()
        self.run(self._runner.setup())
        self.run(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *error):
        self.run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def fail(self, method, *faults):
        """The next calls of `method` meet these: a (status, body) pair, HANG_UP, or None to be let through."""
        self._faults[method].extend(faults)

    def show(self, message):
        self.sent.append({**message, "at": time.time()})
        self.on_shown(message)

    def called(self, method):
        return [body for name, body in self.calls if name == method]

    def texts(self, address):
        return [message["text"] for message in self.sent if str(message["to"]) == str(address)]

    def answer(self, request, method, body, act):
        self.calls.append((method, body))
        fault = self._faults[method].popleft() if self._faults[method] else None
        if self.down:
            return web.Response(status=502, text="<html>Bad Gateway</html>")
        status, result = fault if isinstance(fault, tuple) else act()
        if fault == HANG_UP:
            request.transport.close()
        return web.json_response(result, status=status)


def unknown_fields(given, modelled, path=""):
    """The fields of a payload that an SDK's model did not keep."""
    if isinstance(given, dict):
        lost = [f"{path}{name}" for name in given if name not in modelled]
        inner = (unknown_fields(given[name], modelled[name], f"{path}{name}.") for name in given if name in modelled)
        return lost + [name for names in inner for name in names]
    if isinstance(given, list):
        return [name for pair in zip(given, modelled, strict=True) for name in unknown_fields(*pair, path)]
    return []
