"""Starting, serving and draining."""

import asyncio
import gc
import logging
import resource
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import uvicorn
import uvloop
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from emma import __version__
from emma.app.heap import keep_trimming, reuse_large_blocks, share_one_heap
from emma.app.logs import logging_to
from emma.app.operations import build_operations, recovered_services
from emma.app.ports import BACKLOG, apps_by_port, listen
from emma.app.services import Services
from emma.base.background import keep_running
from emma.base.interruption import SIGNALS
from emma.base.ownership import own_for_daemon
from emma.base.responsiveness import USUAL_THRESHOLDS
from emma.base.settings import Settings
from emma.identity.authority import Operator
from emma.operator.listener import admin_socket

log = logging.getLogger(__name__)

DRAIN_SECONDS = 20
WANTED_DESCRIPTORS = 10_240
MAX_HEAD_BYTES = 200_000
HEADERS = [("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store"), ("Referrer-Policy", "no-referrer")]


class _Server(uvicorn.Server):
    """Leaves the signals to Emma."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Uvicorn would raise the signal again on leaving, before the databases are closed.


class _BoundedHeads(HttpToolsProtocol):
    """Refuses oversized headers. Uvicorn has no setting for it, and would gather any length from anyone."""

    _gathered = 0

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request's headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)


def run(folder: Path, on_ready: Callable[[Settings, bool], None]) -> None:
    """Serves until SIGTERM or Ctrl-C. `on_ready` is given the settings, and whether a model is set."""
    share_one_heap()
    reuse_large_blocks()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        wanted = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, WANTED_DESCRIPTORS)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

    def ready(services: Services) -> None:
        gc.freeze()  # What start-up made lives for ever, so the collector need not walk it again.
        gc.set_threshold(*USUAL_THRESHOLDS)
        on_ready(services.settings, bool(services.models.offered))

    async def main() -> None:
        stop = asyncio.Event()
        for number in SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await serve(folder, stop, ready)

    uvloop.run(main())


async def serve(folder: Path, stop: asyncio.Event, on_ready: Callable[[Services], None]) -> None:
    async with AsyncExitStack() as stack:
        operator = Operator(stack.enter_context(own_for_daemon(folder)))
        services = await stack.enter_async_context(recovered_services(folder, operator))
        stack.enter_context(logging_to(folder, services.settings.log_level, services.scanner))
        sockets = listen(services.settings, stack.enter_context(ExitStack()))
        admin = await stack.enter_async_context(AsyncExitStack())
        operations = build_operations(services)
        await admin.enter_async_context(admin_socket(folder, operations, operator, DRAIN_SECONDS))
        server = _http_server(services, operator)
        workers = [asyncio.create_task(keep_running(work)) for work in (*services.background, keep_trimming)]
        workers.append(asyncio.create_task(keep_running(partial(operations.backups.keep_schedule, operator))))
        serving = asyncio.create_task(server.serve(sockets))
        serving.add_done_callback(lambda _: stop.set())
        log.info("Emma %s started", __version__)
        on_ready(services)
        await stop.wait()
        log.info("Stopping: turns under way have %d seconds to finish", DRAIN_SECONDS)
        server.should_exit = True
        for worker in workers:
            worker.cancel()
        await admin.aclose()
        await asyncio.wait([serving, *workers])
        serving.result()


def _http_server(services: Services, operator: Operator) -> uvicorn.Server:
    apps = apps_by_port(services, operator)

    async def by_port(scope: Scope, receive: Receive, send: Send) -> None:
        await apps[scope["server"][1]](scope, receive, send)

    config = uvicorn.Config(
        by_port,
        http=_BoundedHeads,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # Paths hold download tokens, and queries hold what people search for.
        proxy_headers=False,
        server_header=False,
        headers=HEADERS,
        backlog=BACKLOG,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    return _Server(config)
