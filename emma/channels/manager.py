"""The channels that are set up, with their one intake and one outbox."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from emma.base.errors import EmmaError
from emma.base.worker import Worker
from emma.channels.channel import AnyChannel, ChannelError
from emma.channels.intake import Intake
from emma.channels.message_store import MessageStore
from emma.channels.outbox import Outbox
from emma.channels.per_chat_queue import backoff, log_fault
from emma.channels.responder import Responder
from emma.identity.enrollment import Enrollment
from emma.turn.assistant import Assistant

EXPIRY_INTERVAL = 3600


class ChannelManager:
    def __init__(
        self, folder: Path, enrollment: Enrollment, assistant: Assistant, worker: Worker, channels: Iterable[AnyChannel]
    ):
        self.channels = {channel.name: channel for channel in channels}
        self.store = MessageStore(folder)
        self.outbox = Outbox(self.store, assistant.resolver, assistant.homes, worker, self.channels)
        self.intake = Intake(
            self.store, assistant.resolver, Responder(enrollment, assistant, worker, self.channels), self.outbox
        )
        self.is_running = False

    async def run(self) -> None:
        await self.intake.resume()
        self.is_running = True
        async with asyncio.TaskGroup() as listeners:
            for channel in self.channels.values():
                listeners.create_task(self._keep_listening(channel))
            while True:
                await self.store.expire()
                await asyncio.sleep(EXPIRY_INTERVAL)

    async def close(self) -> None:
        await self.intake.close()
        await self.outbox.close()
        for channel in self.channels.values():
            await channel.close()
        await self.store.close()

    async def _keep_listening(self, channel: AnyChannel) -> None:
        """One channel's trouble stays with it."""
        failures = 0
        while True:
            named_wait = None
            try:
                return await channel.listen(self.intake)
            except (ChannelError, EmmaError) as error:
                problem, named_wait = str(error), getattr(error, "after", None)
            except Exception as error:
                log_fault(f"{channel.name} stopped listening", error)
                problem = f"A fault in Emma ({type(error).__name__})"
            failures = failures + 1 if channel.receiving_problem else 1
            channel.report(problem)
            await asyncio.sleep(named_wait or backoff(failures))
