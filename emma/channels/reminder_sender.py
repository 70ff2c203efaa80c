"""Answers scheduled prompts and sends reminders, for the scheduler, which may not import the channels."""

from dataclasses import dataclass

from emma.base.levels import Level
from emma.channels.messages import Outgoing
from emma.channels.outbox import Outbox
from emma.features.account.profile import translator_for
from emma.features.turns import Turn, whole
from emma.homes.sources import Sources
from emma.identity.authority import Caller
from emma.models.messages import Message
from emma.turn.assistant import Assistant

# It also keeps a prompt that starts with a slash from being run as a command.
SCHEDULED = "I scheduled this earlier, and it is due now:"


@dataclass(frozen=True)
class ReminderSender:
    assistant: Assistant
    outbox: Outbox

    async def answer(self, caller: Caller, prompt: str, label: Level, is_exposed: bool) -> tuple[str, Sources]:
        """Runs a scheduled prompt. Nobody is watching, so the turn stores nothing and gets no tool that writes."""
        turn = Turn(
            [Message("user", f"{SCHEDULED}\n\n{prompt}")], history=(), store=False, label=label, is_exposed=is_exposed
        )
        done = await whole(self.assistant.run(caller, turn))
        return done.text, done.sources

    async def push(self, caller: Caller, key: str, text: str, sources: Sources) -> str:
        """Queues a notice unless the outbox has had it, and returns the outbox's state of it."""
        if caller.channel not in self.outbox.channels:
            return "held"
        if state := await self.outbox.state(key):
            return state
        say = await translator_for(self.assistant.homes, caller)
        await self.outbox.send(Outgoing.to(caller, key, text, sources, language=say.language))
        return "pending"
