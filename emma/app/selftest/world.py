"""The real daemon on a scratch folder and free loopback ports, on a thread of this process."""

import asyncio
import itertools
import os
import socket
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import uvloop
from aiohttp import web

from emma.app.admin import open_admin
from emma.app.selftest.model import ScriptedModel
from emma.app.selftest.person import FORWARDED, Person
from emma.app.serve import serve
from emma.app.services import Services
from emma.base.settings import save_settings

T = TypeVar("T")

PORTS = ("api", "openwebui", "public", "console")


# Below the range that outgoing connections draw on, where a port could be taken between being chosen and being used.
_candidates = (20_000 + (os.getpid() * 617 + step) % 12_000 for step in itertools.count())


def free_ports(count: int) -> list[int]:
    return list(itertools.islice(filter(_is_free, _candidates), count))


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


class World:
    """Runs the daemon and a scripted model.

    `settings` go by their full names. An empty EMMA_MODEL_URL leaves the model unset.
    """

    services: Services

    def __init__(self, folder: Path, **settings: str) -> None:
        self.folder = folder
        self.model = ScriptedModel()
        self.http = httpx.Client(timeout=60, trust_env=False, verify=False)  # Plain HTTP needs no certificates
        self._settings = settings
        self._people = 0
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        # The environment outranks the settings file, and may hold a real bot's token.
        for name in [name for name in os.environ if name.upper().startswith(("EMMA_", "SAFETY_"))]:
            del os.environ[name]
        os.umask(0o077)  # As the command does
        self._thread.start()
        self.run(self.model.runner.setup())
        self.run(web.TCPSite(self.model.runner, "127.0.0.1", 0).start())
        ports = {f"EMMA_{name.upper()}_PORT": str(port) for name, port in zip(PORTS, free_ports(4), strict=True)}
        model = {"EMMA_MODEL_URL": f"http://127.0.0.1:{self.model.runner.addresses[0][1]}/v1"}
        self.start(
            **(
                ports
                | model
                | {"EMMA_MODEL_NAME": "scripted", "EMMA_EMBEDDING": "off", "EMMA_TRANSCRIPTION": "off"}
                | {"EMMA_LANGUAGE": "en", "EMMA_TIMEZONE": "UTC"}
                | self._settings
            )
        )
        return self

    def __exit__(self, *error: object) -> None:
        self.http.close()
        self.stop()
        self.run(self.model.runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start(self, **settings: str) -> None:
        save_settings(self.folder, settings)
        ready: Future[Any] = Future()
        self._stop = asyncio.Event()
        self._daemon = asyncio.run_coroutine_threadsafe(serve(self.folder, self._stop, ready.set_result), self._loop)
        wait([ready, self._daemon], return_when=FIRST_COMPLETED)
        if self._daemon.done():
            self._daemon.result()
        self.services = ready.result()
        if self.services.embedder.is_on:
            self.run(asyncio.wait_for(self.services.embedder.tried.wait(), 600))

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._daemon.result()

    def restart(self, **settings: str) -> None:
        self.stop()
        self.start(**settings)

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Runs something on the daemon's own loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def await_summaries(self) -> None:
        """Waits for those that follow a reply, unless the model is being held back."""
        while not self.services.assistant.summariser.is_idle and (not self.model.gate or self.model.gate.is_set()):
            time.sleep(0.002)

    def url(self, port: str = "api") -> str:
        return f"http://127.0.0.1:{getattr(self.services.settings, f'{port}_port')}"

    def admin(self, operation: str, /, **arguments: Any) -> Any:
        with open_admin(self.folder) as admin:
            return admin.call_by_name(operation, **arguments)

    @cached_property
    def gateway_key(self) -> str:
        return str(self.admin("keys.add_gateway", name="gateway", channels=list(FORWARDED)))

    def stranger(self, name: str = "stranger") -> Person:
        """Returns someone with an account on every channel, none of them bound."""
        self._people += 1
        number = self._people
        subjects = {
            "telegram": str(7_000_000 + number),
            "line": f"U{number:032x}",
            "email": f"person{number}@example.com",
            "openwebui": f"00000000-0000-4000-8000-{number:012x}",
            "voice": f"speaker-{number}",
        }
        return Person(self, name, subjects)

    def add_person(self, name: str) -> Person:
        """Adds someone with a personal key, and binds them on every channel."""
        person = self.stranger(name)
        (person.id,) = self.admin("people.add", names=[name])
        (person.key,) = self.admin("keys.add", names=[name])
        for channel, subject in person.subjects.items():
            self.admin("people.bind", name=name, channel=channel, subject=subject)
        return person
