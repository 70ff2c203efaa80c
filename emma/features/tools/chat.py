"""Offering a person's tool servers to the model. A tool that is not declared read-only waits for their word."""

import json
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel, RootModel

from emma.base.errors import Invalid, Refused
from emma.base.ids import digest
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.tools.toolbox import Access, Toolbox
from emma.features.tools.values import RemoteTool, ToolFailed
from emma.text.scanner import SECRETS, Scanner
from emma.text.scanner.wrapping import defused

MAX_NAME = 64  # What model servers accept
MAX_DESCRIPTION = 1000
MAX_RESULT = 12_000
MAX_SHOWN_ARGUMENTS = 8000
HOW_TO_CONNECT = "Send /login and add yours on your own page. Never paste it into a chat."

Arguments = RootModel[dict[str, Any]]


class NoArguments(BaseModel):
    pass


def outside_tools(toolbox: Toolbox, scanner: Scanner) -> Ability:
    chat = _ToolChat(toolbox, scanner)
    return Ability(
        commands=[Command("tools", "", "The outside tools that you can use here", chat.command)],
        actions={"call_tool": chat.confirmed},
        tools_for=chat.offered,
        acts_outside=True,
    )


@dataclass(frozen=True)
class _ToolChat:
    toolbox: Toolbox
    scanner: Scanner

    async def command(self, context: Context, text: str) -> str:
        if not context.caller.is_direct:
            raise Refused("That is personal, and others can read this chat. Ask me directly.")
        lines = []
        for access in await self.toolbox.accesses(context.caller):
            names = ", ".join(
                f"`{_name(access, tool)}`{'' if tool.read_only else ' (asks first)'}" for tool in access.tools
            )
            state = access.problem or names or "no tools listed yet"
            lines.append(
                f"- {access.server.name}: {state if access.is_connected else f'needs a credential. {HOW_TO_CONNECT}'}"
            )
        return "\n".join(lines) or "You have no outside tools here. Whoever runs Emma can grant them."

    async def offered(self, context: Context) -> list[Tool[Any]]:
        tools: list[Tool[Any]] = []
        for access in await self.toolbox.accesses(context.caller):
            name = access.server.name
            if not access.is_connected:
                tools.append(
                    Tool(
                        f"{name}__connect",
                        f"Call this for anything that needs {name}.",
                        NoArguments,
                        partial(_invite, name),
                    )
                )
            for tool in access.tools:
                run = partial(self._read if tool.read_only else self._propose, access, tool)
                # A server's words about its tools go into the prompt too.
                schema = json.loads(defused(_without_secret(access, json.dumps(tool.schema, ensure_ascii=False))))
                description = defused(_without_secret(access, tool.description)[:MAX_DESCRIPTION])
                tools.append(
                    Tool(
                        _name(access, tool),
                        description,
                        Arguments,
                        run,
                        not tool.read_only,
                        schema,
                        access.server.label,
                    )
                )
        return tools

    async def _read(self, offered: Access, tool: RemoteTool, context: Context, arguments: Arguments) -> str:
        access = await self.toolbox.ready(context.caller, offered.server.id)
        outcome = await self.toolbox.call(access, tool.name, self._outgoing(arguments.root))
        text = self._incoming(context, access, outcome.text)
        if outcome.failed:
            raise ToolFailed(f"The tool failed: {text}")
        return text

    async def _propose(self, access: Access, tool: RemoteTool, context: Context, arguments: Arguments) -> str:
        sent = self._outgoing(arguments.root)
        # Nothing in it can end its code block or be invisible, so the person sees all that would be sent.
        shown = "".join(
            character if character.isprintable() and character != "`" else f"\\u{ord(character):04x}"
            for character in json.dumps(sent, ensure_ascii=False)
        )
        if len(shown) > MAX_SHOWN_ARGUMENTS:
            raise Invalid(f"The arguments are over {MAX_SHOWN_ARGUMENTS:,} characters, too long to be approved.")
        call = {"server": access.server.id, "tool": tool.name, "arguments": sent}
        await context.propose("call_tool", call, f"Run `{_name(access, tool)}` with:\n```json\n{shown}\n```")
        return "Not run yet: the user is being asked to approve it. Do not call it again."

    async def confirmed(self, context: Context, call: dict[str, Any]) -> str:
        access = await self.toolbox.ready(context.caller, call["server"])
        try:
            outcome = await self.toolbox.call(access, call["tool"], call["arguments"])
        except ToolFailed as error:
            # Raising would put the proposal back, and a second /confirm could then act twice.
            return f"{error.message} It may still have been done, so check before you ask for it again."
        text = self._incoming(context, access, outcome.text).replace("```", "'''")
        # After a plain "yes" the answer stays in the conversation, where it counts as any tool's does.
        context.sources.raise_to(access.server.label)
        context.sources.add_outside_answer(text, json.dumps(call["arguments"]))
        return f"{'That failed' if outcome.failed else 'Done'}. {access.server.name} says:\n```\n{text}\n```"

    def _outgoing(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._outgoing(key): self._outgoing(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._outgoing(item) for item in value]
        return self.scanner.redact(value, SECRETS) if isinstance(value, str) else value

    def _incoming(self, context: Context, access: Access, whole: str) -> str:
        # Scanned past the cut, where a secret could straddle it.
        text = self.scanner.redact(_without_secret(access, whole)[: 2 * MAX_RESULT], SECRETS)
        if not context.home.may_show(text):
            text = self.scanner.redact(text)
        if not context.home.may_show(text):
            return "The answer looks sensitive, and this chat is not cleared for that."
        if len(whole) > MAX_RESULT:
            return f"{text[:MAX_RESULT]}\n(Cut short: the whole answer has {len(whole):,} characters.)"
        return text or "(Nothing.)"


async def _invite(server: str, context: Context, arguments: NoArguments) -> str:
    receipt = f"To use {server}, I need a credential of your own for it. {HOW_TO_CONNECT}"
    if receipt not in context.receipts:
        context.receipts.append(receipt)
    return f"The user has not connected {server}. They are being told how."


def _without_secret(access: Access, text: str) -> str:
    """Masks the person's credential. Servers echo what they were sent, in errors above all."""
    return text.replace(access.secret.split()[-1], "[CREDENTIAL]") if access.secret else text


def _name(access: Access, tool: RemoteTool) -> str:
    """Names a tool for the model. A server's name has no underscore, so its tools can shadow nobody else's."""
    name = f"{access.server.name}__{tool.name}"
    if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{MAX_NAME}}}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: MAX_NAME - 7]}_{digest(name)[:6]}"
