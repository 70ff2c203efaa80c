"""`emma chat`, which comes in by the admin socket but with a personal key: being the operator opens no home."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import TypedDict

from emma.features.attachments.reading import UnreadFile
from emma.features.conversations.threads import Place
from emma.features.turns import Text, ToolStarted, Turn
from emma.identity.authority import Claim, Operator
from emma.identity.keys import key_hash
from emma.identity.resolver import Resolver
from emma.models.messages import Message
from emma.turn.assistant import Assistant


class Greeting(TypedDict):
    name: str
    commands: dict[str, str]  # Each with its description


@dataclass(frozen=True)
class TerminalOperations:
    """Runs the turns of `emma chat`."""

    resolver: Resolver
    assistant: Assistant

    async def greeting(self, operator: Operator, key: str) -> Greeting:
        caller = await self.resolver.resolve(Claim(key_hash=key_hash(key)))
        commands = {f"/{command.name}": str(command.description) for command in self.assistant.commands.all}
        return {"name": caller.name, "commands": commands}

    async def say(
        self, operator: Operator, key: str, text: str, files: list[tuple[str, str]] | None = None
    ) -> AsyncIterator[dict[str, str]]:
        """Answers a message. Each file is its name, and its content in base64."""
        caller = await self.resolver.resolve(Claim(key_hash=key_hash(key)))
        attachments = tuple(UnreadFile(name, "", content) for name, content in files or ())
        turn = Turn([Message("user", text, attachments=attachments)], place=Place(chat="terminal"), stream=True)
        async with aclosing(self.assistant.run(caller, turn)) as events:
            async for event in events:
                if isinstance(event, Text):
                    yield {"text": event.delta}
                elif isinstance(event, ToolStarted):
                    yield {"tool": event.name}
