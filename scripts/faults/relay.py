"""Stands between Emma and a real server on this machine, and makes that server seem to hang or die."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

# "After" means that the server has had the request, and has acted on it.
FAULTS = ("hangs", "dies", "hangs after", "dies after", "dies mid-answer")


class Relay:
    def __init__(self, port: int) -> None:
        self.host = ""
        self.fault: str | None = None
        self.cue = b""  # The fault befalls a connection from when it has sent this.
        self.harmed = 0
        self.open = 0
        self._port = port

    @asynccontextmanager
    async def serving(self) -> AsyncIterator["Relay"]:
        server = await asyncio.start_server(self._pass_on, "127.0.0.1", 0)
        self.host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield self
        finally:
            server.close()

    async def _pass_on(self, from_emma: asyncio.StreamReader, to_emma: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        fault = None

        async def pass_answers() -> None:
            with suppress(ConnectionError):
                while (data := await from_server.read(1 << 16)) and not fault:
                    to_emma.write(data)
                if fault == "dies mid-answer":
                    to_emma.write(data[:-10])
            if "hangs" not in (fault or ""):
                to_emma.close()

        answers = asyncio.create_task(pass_answers())
        self.open += 1
        with suppress(ConnectionError):
            while data := await from_emma.read(1 << 16):
                if self.fault and not fault and self.cue in data:
                    fault, self.harmed = self.fault, self.harmed + 1
                if fault == "dies":
                    break
                if fault != "hangs":
                    to_server.write(data)
        self.open -= 1
        answers.cancel()
        to_server.close()
        to_emma.close()
