"""Offering a person's tool servers to the model. A tool that is not declared read-only waits for their word."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel, RootModel

from emma.base.errors import Invalid, Refused
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.tools import calls
from emma.features.tools.servers import Server
from emma.features.tools.switches import PERSONAL
from emma.features.tools.toolbox import Access, Toolbox, too_high_here, tool_name
from emma.features.tools.values import OutsideAnswer, OutsideCall, RemoteTool, ToolFailed
from emma.identity.authority import Caller
from emma.text.scanner import SECRETS, Scanner
from emma.text.scanner.wrapping import defused

MAX_DESCRIPTION = 1000
MAX_RESULT = 12_000
MAX_SHOWN_ARGUMENTS = 8000
WITHHELD = "The answer looks sensitive, and this chat is not cleared for that."

Arguments = RootModel[dict[str, Any]]


class NoArguments(BaseModel):
    pass


def outside_tools(toolbox: Toolbox, scanner: Scanner, built_in: Callable[[Caller], Sequence[str]]) -> Ability:
    """`built_in` names a caller's other tools that reach outside, for `/tools`."""
    chat = _ToolChat(toolbox, scanner, built_in)
    purpose = Phrase("List your outside tools, let one run without asking, or have it ask again")
    return Ability(
        commands=[Command("tools", Phrase("[allow|ask TOOL]"), purpose, chat.command)],
        actions={"call_server": calls.once_approved(chat.perform), "call_tool": chat.confirmed_from_before},
        tools_for=chat.offered,
        acts_outside=True,
    )


@dataclass(frozen=True)
class _ToolChat:
    toolbox: Toolbox
    scanner: Scanner
    built_in: Callable[[Caller], Sequence[str]]

    async def command(self, context: Context, text: str) -> str:
        if not context.caller.is_direct:
            raise Refused(PERSONAL)
        match text.replace("`", "").split():
            case []:
                return await self._listed(context)
            case [verb, tool] if verb.lower() in ("allow", "ask"):
                await self.toolbox.allow(context.caller, tool, for_good=(for_good := verb.lower() == "allow"))
                return context.say(allowing(tool) if for_good else asking_again(tool))
        raise Invalid(Phrase("Send /tools, `/tools allow TOOL` or `/tools ask TOOL`."))

    async def offered(self, context: Context) -> list[Tool[Any]]:
        tools: list[Tool[Any]] = []
        if not self.toolbox.servers:
            return tools
        for access in await self.toolbox.accesses(context.caller):
            server = access.server
            if not access.is_connected:
                tools.append(_explaining(f"{server.name}__connect", [server], _how_to_connect))
            for tool in access.tools if access.is_connected else ():
                schema = _with_texts(tool.schema, partial(_for_the_prompt, access))
                description = _for_the_prompt(access, tool.description)[:MAX_DESCRIPTION]
                name, run = tool_name(server.name, tool.name), partial(self._run, access, tool)
                tools.append(Tool(name, description, Arguments, run, not tool.read_only, schema, server.label))
        if above := self.toolbox.above(context.caller, min(context.caller.clearance, context.ceiling)):
            tools.append(_explaining("unavailable_here", above, partial(_why_not, context.caller)))
        return tools

    async def perform(self, context: Context, call: OutsideCall) -> OutsideAnswer:
        access, say = await self.toolbox.ready(context.caller, call.details["server"]), context.say
        writes = call.details["writes"]
        try:
            result = await self.toolbox.call(access, call.details["tool"], call.arguments)
        except ToolFailed as error:
            # Raising would put a proposal back, and a second /confirm could then act twice.
            receipt = say.text(error.phrase)
            if writes and error.code != "tool_credential":
                receipt = say(
                    "{cause} It may still have been done, so check before you ask for it again.", cause=receipt
                )
            is_told = writes or error.code == "tool_credential" or calls.follows_approval(context)
            return OutsideAnswer(receipt, receipt * is_told, exposes=False, failed=True, needs_telling=False)
        text = self._incoming(context, access, result.text)
        receipt = say("`{tool}` failed.", tool=call.tool) if result.failed else say("I ran `{tool}`.", tool=call.tool)
        is_told = writes or calls.follows_approval(context)
        text = f"The tool failed: {text}" if result.failed else text
        return OutsideAnswer(text, receipt * is_told, access.server.label, failed=result.failed)

    async def confirmed_from_before(self, context: Context, stored: dict[str, Any]) -> str:
        """Runs a call that an earlier Emma proposed, in the form that she stored."""
        server = (await self.toolbox.ready(context.caller, stored["server"])).server
        details = {"server": server.id, "tool": stored["tool"], "writes": True}
        call = {"tool": tool_name(server.name, stored["tool"]), "arguments": stored["arguments"], "details": details}
        return await calls.once_approved(self.perform)(context, call)

    async def _run(self, access: Access, tool: RemoteTool, context: Context, arguments: Arguments) -> str:
        name, known = tool_name(access.server.name, tool.name), str(tool.schema)
        sent = _with_texts(arguments.root, lambda text: self.scanner.redact(text, SECRETS))
        call = OutsideCall(name, sent, {"server": access.server.id, "tool": tool.name, "writes": not tool.read_only})
        if tool.read_only and calls.may_send(context, name, sent, known):
            return await calls.call_now(context, call, self.perform)
        is_allowed = not tool.read_only and access.key_of(tool) in await self.toolbox.allowed(context.caller)
        if is_allowed and calls.may_act(context, name, sent, known):
            return await calls.call_once(context, call, self.perform)
        if len(shown := calls.visible(json.dumps(sent, ensure_ascii=False))) > MAX_SHOWN_ARGUMENTS:
            raise Invalid(f"The arguments are over {MAX_SHOWN_ARGUMENTS:,} characters, too long to be approved.")
        why = calls.why_asking(context, self.toolbox.switches, name, would_not_ask=tool.read_only or is_allowed)
        heading = context.say("Run `{tool}` with:", tool=name)
        return await calls.ask_first(context, "call_server", call, heading, f"```json\n{shown}\n```", why)

    async def _listed(self, context: Context) -> str:
        caller, say, allowed = context.caller, context.say, await self.toolbox.allowed(context.caller)

        def named(name: str, key: str | None) -> str:
            if key is None:
                return f"`{name}`"
            return say("`{tool}` (allowed)", tool=name) if key in allowed else say("`{tool}` (asks first)", tool=name)

        own = ", ".join(named(name, name if name == "calendar" else None) for name in self.built_in(caller))
        lines = [f"- Emma: {own}"] if own else []
        for access in await self.toolbox.accesses(caller):
            server = access.server
            names = (
                named(tool_name(server.name, t.name), None if t.read_only else access.key_of(t)) for t in access.tools
            )
            state = say.text(access.problem or ", ".join(names) or Phrase("No tools are listed yet."))
            lines.append(f"- {server.name}: {state}" if access.is_connected else f"- {say(_how_to_connect(server))}")
        lines += [f"- {say(too_high_here(server))}" for server in self.toolbox.above(caller, caller.clearance)]
        return "\n".join(lines) or say("You have no outside tools here. Whoever runs Emma can grant them.")

    def _incoming(self, context: Context, access: Access, whole: str) -> str:
        # Scanned past the cut, where a secret could straddle it.
        text = self.scanner.redact(_without_tokens(access, whole)[: 2 * MAX_RESULT], SECRETS)
        if (shown := calls.within_clearance(context, self.scanner, text)) is None:
            return WITHHELD
        if len(whole) > MAX_RESULT:
            return f"{shown[:MAX_RESULT]}\n(Cut short: the whole answer has {len(whole):,} characters.)"
        return shown or "(Nothing.)"


def allowing(tool: str) -> Phrase:
    return Phrase(
        "`{tool}` now runs without asking, unless outside text could have steered it. "
        "`/tools ask {tool}` takes that back.",
        tool=tool,
    )


def asking_again(tool: str) -> Phrase:
    return Phrase("`{tool}` asks first again.", tool=tool)


def _explaining(name: str, servers: Sequence[Server], why: Callable[[Server], Phrase]) -> Tool[NoArguments]:
    """Returns a tool that stands in for those of some servers, so that the model need not guess why they are absent."""

    async def explain(context: Context, arguments: NoArguments) -> str:
        reasons = [context.say(why(server)) for server in servers]
        context.receipts += [reason for reason in reasons if reason not in context.receipts]
        return f"It cannot be used now. The user is being told: {' '.join(reasons)}"

    needed = " or ".join(server.name for server in servers)
    return Tool(name, f"Call this for anything that needs {needed}.", NoArguments, explain)


def _how_to_connect(server: Server) -> Phrase:
    if server.oauth:
        return Phrase(
            "To use {server}, sign in to it on your own page. Send /login, and open Tools.", server=server.name
        )
    return Phrase(
        "To use {server}, I need a credential of your own for it. "
        "Send /login and add yours on your own page. Never paste it into a chat.",
        server=server.name,
    )


def _why_not(caller: Caller, server: Server) -> Phrase:
    if server.label > caller.clearance:
        return too_high_here(server)
    return Phrase(
        "You have {server}, but its answers are `{label}`, and this model may not be sent that. See /model.",
        server=server.name,
        label=str(server.label),
    )


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Returns a JSON value with each of its texts changed, keys included."""
    if isinstance(value, dict):
        return {change(key): _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _for_the_prompt(access: Access, text: str) -> str:
    """A server's words about its tools go into the prompt too."""
    return defused(_without_tokens(access, text))


def _without_tokens(access: Access, text: str) -> str:
    """Masks the person's credential. Servers echo what they were sent, in errors above all."""
    for token in access.tokens:
        text = text.replace(token, "[CREDENTIAL]")
    return text
