"""The bounded loop in which the model speaks and calls tools."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from pydantic import ValidationError

from emma.base.errors import EmmaError, ModelError
from emma.features.ability import Context, Tool
from emma.features.turns import ToolFinished, ToolStarted
from emma.identity.resolver import Resolver
from emma.models.messages import Finish, Message, ToolCall, Usage
from emma.models.model import Model, Part
from emma.models.refusals import ToolsUnsupported
from emma.turn.prompt import as_prompted

log = logging.getLogger(__name__)

MAX_ROUNDS = 6
MAX_CALLS_A_ROUND = 8

Step = str | ToolStarted | ToolFinished | Finish


class ToolLoop:
    def __init__(self, model: Model, resolver: Resolver) -> None:
        self.model = model
        self._resolver = resolver

    async def run(
        self, context: Context, prompt: list[Message], tools: Sequence[Tool[Any]]
    ) -> AsyncGenerator[Step, None]:
        """Yields the model's raw text and the tools' progress, then a `Finish` with the calls left to the client."""
        theirs = {function["name"] for function in context.turn.client_tools}
        ours = {tool.name: tool for tool in tools if tool.name not in theirs}
        usage, gap = Usage(), ""
        for rounds_left in reversed(range(MAX_ROUNDS)):
            said: list[str] = []
            async with aclosing(self._ask(context, prompt, list(ours.values()) if rounds_left else [])) as parts:
                async for part in parts:
                    if isinstance(part, Finish):
                        finish = part
                    elif isinstance(part, str):
                        yield gap + part
                        said.append(part)
                        gap = ""
            usage += finish.usage
            for_client = tuple(call for call in finish.calls if call.name in theirs)
            if for_client or not finish.calls:
                yield Finish(finish.cut_short, for_client, usage)
                return
            if not rounds_left:
                raise ModelError("The model kept calling tools and gave no answer.", code="tool_loop")
            calls = finish.calls[:MAX_CALLS_A_ROUND]
            prompt.append(as_prompted(Message("assistant", "".join(said), calls=calls, echo=finish.echo)))
            for call in calls:
                # The name is the model's own text until it is known to be a tool's.
                name = call.name if call.name in ours else "unknown"
                call_id = f"call_{context.new_id('call')}"
                yield ToolStarted(call_id, name)
                result, failed = await self._call(context, ours.get(call.name), call)
                prompt.append(as_prompted(Message("tool", result, call_id=call.id)))
                yield ToolFinished(call_id, name, failed)
            gap = "\n\n" if said else gap

    async def _ask(self, context: Context, prompt: list[Message], tools: list[Tool[Any]]) -> AsyncGenerator[Part, None]:
        """Asks the model once. A server that cannot call tools still gets to answer."""
        turn = context.turn
        offered: list[Any] = [tool.definition for tool in tools if self.model.settings.tools]
        offered += [{"type": "function", "function": function} for function in turn.client_tools]
        options = {**turn.options, "tools": offered} if offered else turn.options
        try:
            async with aclosing(self.model.reply(prompt, options, stream=turn.stream)) as parts:
                async for part in parts:
                    yield part
        except ToolsUnsupported:
            if turn.client_tools:
                raise
            async with aclosing(self.model.reply(prompt, turn.options, stream=turn.stream)) as parts:
                async for part in parts:
                    yield part

    async def _call(self, context: Context, tool: Tool[Any] | None, call: ToolCall) -> tuple[str, bool]:
        """Returns what the model is told, and whether the call failed."""
        await self._resolver.confirm(context.caller)
        if tool is None:
            return "There is no such tool.", True
        try:
            arguments = tool.arguments.model_validate_json(call.arguments)
        except ValidationError as error:
            fault = error.errors()[0]
            return f"Bad arguments: {'.'.join(map(str, fault['loc']))} {fault['msg']}", True
        if tool.outside is not None:
            context.sources.raise_to(tool.outside)
        try:
            result, failed = await tool.run(context, arguments), False
        except EmmaError as error:
            log.info("Tool %s failed: %s", tool.name, error.code)
            result, failed = error.message, True
        if tool.outside is not None:
            await context.home.state.scan_ahead([result])
            context.home.state.scope.take_in(Message("tool", result))
        return result, failed
