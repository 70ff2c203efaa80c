"""The channels that are set up, with their one intake and one outbox."""

import asyncio

from emma.base.background import backoff, every, keep_running, log_fault
from emma.base.errors import EmmaError
from emma.channels.channel import AnyChannel, ChannelError
from emma.channels.intake import Intake
from emma.channels.message_store import MessageStore
from emma.channels.outbox import Outbox

EXPIRY_INTERVAL = 3600


class ChannelManager:
    def __init__(self, store: MessageStore, intake: Intake, outbox: Outbox) -> None:
        self.channels = outbox.channels
        self.store = store
        self.intake = intake
        self.outbox = outbox
        self.is_running = False
        self._listening: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Takes up what the last run left, and then has every channel listen, until cancelled."""
        await self.intake.resume()
        self.is_running = True
        async with asyncio.TaskGroup() as self._listeners:
            for channel in self.channels.values():
                self._start(channel)
            await every(EXPIRY_INTERVAL, self.store.expire)

    async def put(self, channel: AnyChannel) -> None:
        """Adds a channel, or has it take the place of the one with its name."""
        old, listening = self.channels.get(channel.name), self._listening.get(channel.name)
        self.channels[channel.name] = channel
        if listening:
            listening.cancel()
        if self.is_running:
            self._start(channel)
        if old:
            await old.close()

    def _start(self, channel: AnyChannel) -> None:
        self._listening[channel.name] = self._listeners.create_task(self._keep_listening(channel))

    async def _keep_listening(self, channel: AnyChannel) -> None:
        """Restarts a channel that fails, and shows the operator why. The other channels carry on."""
        failures = 0

        def report(error: Exception) -> float:
            nonlocal failures
            failures = failures + 1 if channel.receiving_problem else 1
            if isinstance(error, ChannelError | EmmaError):
                channel.report(str(error))
            else:
                log_fault(f"{channel.name} stopped listening", error)
                channel.report(f"A fault in Emma ({type(error).__name__})")
            return getattr(error, "after", None) or backoff(failures)

        await keep_running(lambda: channel.listen(self.intake), report)
