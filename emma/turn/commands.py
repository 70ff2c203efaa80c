"""Chat commands, the same on every surface."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

import msgspec

from emma.base.errors import EmmaError
from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.features.turns import Turn
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.models.messages import Message
from emma.text.languages import plain
from emma.turn.retrying import RETRY, Retries
from emma.turn.stopping import Brakes

COMMAND = re.compile(r"\s*[/／]([A-Za-zＡ-Ｚａ-ｚ]+)(?:@\w+)?(?:\s+|$)")
LIKENESS = 0.75
STEM = 5  # Letters, by which /memory is known for /memories
LONGEST_NAME = 32
# Top-level folders and routes that look like a command
FOLDERS = frozenset(
    {"shared", "shares", "users", "logs", "logon", "news", "root", "tool", "top", "temp", "lost", "host"}
)


class Commands:
    def __init__(self, commands: Iterable[Command]) -> None:
        self.brakes, self.retries = Brakes(), Retries()
        self.all = [
            Command("help", "", Phrase("List these commands"), self._help),
            self.brakes.command,
            RETRY,
            *commands,
        ]
        self._by_name = {command.name: command for command in self.all}
        self._by_name["start"] = self._by_name["help"]  # What Telegram sends when a chat is first opened

    def match(self, message: Message) -> tuple[Command, str] | None:
        """Returns a message's command and the text after it.

        A name that is like no command's is ordinary text: people paste paths too.
        """
        found = COMMAND.match(message.text) if message.role == "user" else None
        if found is None:
            return None
        name, text = plain(found[1]), message.text[found.end() :].strip()
        command = self._by_name.get(name) or self._correction(name, text)
        return (command, text) if command else None

    def name_in(self, text: str) -> str | None:
        """Returns the name of the command that a person's text is, if it is one."""
        matched = self.match(Message("user", text))
        return matched[0].name if matched else None

    async def turn_meant_by(self, caller: Caller, turn: Turn, homes: Homes) -> Turn:
        """Returns the turn itself, or for `/retry` the one that it asks for again."""
        if turn.is_client_task or not turn.said:
            return turn
        name = matched[0].name if (matched := self.match(turn.said[-1])) else None
        if name in (None, "new"):
            self.retries.take_failure(caller, turn)
        if name != RETRY.name:
            return turn
        if turn.history is None:
            return await self.retries.repeated(caller, turn, homes) or turn
        if not (kept := self.left_out_of([*turn.history, *turn.said])):
            return turn
        # Open WebUI sends a chat's files with the newest message.
        asked = msgspec.structs.replace(kept[-1], attachments=kept[-1].attachments or turn.said[-1].attachments)
        return replace(turn, history=kept[:-1], said=[asked])

    def is_anothers(self, text: str) -> bool:
        """Returns whether a text is a command, but none of Emma's. In a group it is meant for some other bot."""
        found = COMMAND.match(text)
        return found is not None and plain(found[1]) not in self._by_name

    async def run(self, command: Command, context: Context, text: str) -> str:
        try:
            return await command.run(context, text)
        except EmmaError as error:
            if error.status >= 500:
                raise
            return context.say.text(error.phrase)

    def left_out_of(self, history: Sequence[Message]) -> list[Message]:
        """Returns a client's history since `/new`, less commands and their answers.

        These hold codes and forgotten notes. The answer to `/retry` takes the place of the one before it.
        """
        kept: list[Message] = []
        answering = False
        for message in history:
            matched = self.match(message)
            if matched and matched[0].name == "new":
                kept.clear()
            elif matched and matched[0] is RETRY:
                while kept and kept[-1].role != "user":
                    kept.pop()
            elif not matched and not (answering and message.role == "assistant"):
                kept.append(message)
            answering = matched is not None and not (matched[0] is RETRY and kept)
        return kept

    def _correction(self, name: str, text: str) -> Command | None:
        """Returns a command that only names the one which was probably meant. A guess is never run."""
        if name in FOLDERS or len(name) > LONGEST_NAME:
            return None
        names = [command.name for command in self.all if command.usage or not text]
        akin = [each for each in names if sorted(each) == sorted(name) or each[:STEM] == name[:STEM]]
        if not (nearest := get_close_matches(name, names, 1, LIKENESS) or akin):
            return None

        async def suggest(context: Context, text: str) -> str:
            meant = _with_usage(context, self._by_name[nearest[0]])
            return context.say(
                "There is no `/{name}`. Did you mean `{meant}`? /help lists the commands.", name=name, meant=meant
            )

        return Command(name, "", "", suggest)

    async def _help(self, context: Context, text: str) -> str:
        lines = (f"- `{_with_usage(context, each)}` {context.say.text(each.description)}" for each in self.all)
        return "\n".join([context.say("Just talk to me, or use a command:"), "", *lines])


def _with_usage(context: Context, command: Command) -> str:
    return f"/{command.name} {context.say.text(command.usage)}".strip()
