"""Chat commands, the same on every surface."""

import re
from collections.abc import Iterable, Sequence

from emma.base.errors import EmmaError
from emma.features.ability import Command, Context
from emma.models.messages import Message

COMMAND = re.compile(r"\s*/([A-Za-z]+)(?:@\w+)?(?:\s+|$)")


class Commands:
    def __init__(self, commands: Iterable[Command]) -> None:
        self.all = [Command("help", "", "List these commands", self._help), *commands]
        self._by_name = {command.name: command for command in self.all}
        self._by_name["start"] = self._by_name["help"]  # What Telegram sends when a chat is first opened

    def match(self, message: Message) -> tuple[Command, str] | None:
        """Returns a message's command and the text after it.

        An unknown name is ordinary text: people paste paths too.
        """
        found = COMMAND.match(message.text) if message.role == "user" else None
        command = found and self._by_name.get(found[1].lower())
        return (command, message.text[found.end() :].strip()) if found and command else None

    def is_anothers(self, text: str) -> bool:
        """Returns whether a text is a command, but none of Emma's. In a group it is meant for some other bot."""
        found = COMMAND.match(text)
        return found is not None and found[1].lower() not in self._by_name

    async def run(self, command: Command, context: Context, text: str) -> str:
        try:
            return await command.run(context, text)
        except EmmaError as error:
            if error.status >= 500:
                raise
            return error.message

    def left_out_of(self, history: Sequence[Message]) -> list[Message]:
        """Returns a client's history since `/new`, less commands and their answers.

        These hold codes and forgotten notes.
        """
        kept: list[Message] = []
        answering = False
        for message in history:
            matched = self.match(message)
            if matched and matched[0].name == "new":
                kept.clear()
            elif not matched and not (answering and message.role == "assistant"):
                kept.append(message)
            answering = matched is not None
        return kept

    async def _help(self, context: Context, text: str) -> str:
        lines = (f"- `/{f'{command.name} {command.usage}'.strip()}` {command.description}" for command in self.all)
        return "\n".join(["Just talk to me, or use a command:", "", *lines])
