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

    async def run(self) -> None:
        """Takes up what the last run left, and then has every channel listen, until cancelled."""
        await self.intake.resume()
        self.is_running = True
        async with asyncio.TaskGroup() as listeners:
            for channel in self.channels.values():
                listeners.create_task(self._keep_listening(channel))
            await every(EXPIRY_INTERVAL, self.store.expire)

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
