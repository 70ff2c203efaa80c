"""`emma chat`, which comes in by the admin socket but with a personal key: being the operator opens no home."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from emma.app.services import Services
from emma.features.conversations.threads import Place
from emma.features.turns import Text, ToolStarted, Turn
from emma.identity.authority import Claim, Operator
from emma.identity.keys import key_hash
from emma.models.messages import Message


async def greeting(services: Services, operator: Operator, key: str) -> dict[str, object]:
    caller = await services.resolver.resolve(Claim(key_hash=key_hash(key)))
    commands = {f"/{command.name}": command.description for command in services.assistant.commands.all}
    return {"name": caller.name, "commands": commands}


async def say(services: Services, operator: Operator, key: str, text: str) -> AsyncIterator[dict[str, str]]:
    caller = await services.resolver.resolve(Claim(key_hash=key_hash(key)))
    turn = Turn([Message("user", text)], place=Place(chat="terminal"), stream=True)
    async with aclosing(services.assistant.run(caller, turn)) as events:
        async for event in events:
            if isinstance(event, Text):
                yield {"text": event.delta}
            elif isinstance(event, ToolStarted):
                yield {"tool": event.name}
