"""The bounded loop in which the model speaks and calls tools."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from operator import methodcaller
from typing import Any

import msgspec
from pydantic import ValidationError

from emma.base.errors import EmmaError, ModelError, NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Context, Tool
from emma.features.tools.calls import take_in
from emma.features.tools.provenance import PUBLIC_TOOLS
from emma.features.tools.values import ApprovedCall
from emma.features.turns import ToolFinished, ToolStarted
from emma.homes.tables.proposals import Proposal
from emma.identity.resolver import Resolver
from emma.models.messages import Finish, Message, Thought, ToolCall, ToolUse, Usage
from emma.models.model import Model
from emma.models.refusals import ContextOverflow
from emma.turn.asking import ANSWER_LIMITS, ask
from emma.turn.prompt import Layers
from emma.turn.unwrapping import unwrapped

log = logging.getLogger(__name__)

MAX_ROUNDS = 6
MAX_CALLS_A_ROUND = 8
# What a conversation keeps of a call, in characters
LONGEST_KEPT_ARGUMENTS, LONGEST_KEPT_RESULT, LONGEST_KEPT_FROM_OUTSIDE = 4000, 1500, 4000
NOT_KEPT = "(Not kept. Call the tool again if this is needed.)"
ATTACHED = "(The page is attached to the user's message.)"
REST_NOT_KEPT = "(The rest is not kept.)"  # Of a call that may have changed something, and must not be repeated

Step = str | Thought | ToolStarted | ToolFinished | Finish


class ToolLoop:
    """One turn's loop."""

    def __init__(self, model: Model, resolver: Resolver) -> None:
        self.model = model
        self._resolver = resolver
        self._usage = Usage()
        self._uses: list[ToolUse] = []
        self._has_acted = False

    async def run(self, context: Context, layers: Layers, tools: Sequence[Tool[Any]]) -> AsyncGenerator[Step, None]:
        """Yields the model's raw text and the tools' progress, then a `Finish` with the calls left to the client.

        Once a tool has acted, a failure is the reply: an error would hide the receipt, and invite a second try.
        """
        gap = ""
        try:
            async with aclosing(self._rounds(context, layers, tools)) as steps:
                async for step in steps:
                    gap = "\n\n" if isinstance(step, str) else gap
                    yield step
        except (ModelError, ContextOverflow) as error:
            if not (self._has_acted or (gap and context.turn.approved)):
                raise
            log.warning("The model failed after a tool had acted: %s", error.code)
            yield gap + context.say("I could not finish my answer. {cause}", cause=error.phrase)
            yield Finish(usage=self._usage, uses=tuple(self._uses))

    async def _rounds(self, context: Context, layers: Layers, tools: Sequence[Tool[Any]]) -> AsyncGenerator[Step, None]:
        theirs = {function["name"] for function in context.turn.client_tools}
        ours = {tool.name: tool for tool in tools if tool.name not in theirs}
        messages, options, gap, may_ask_again = list(layers.messages), context.turn.options, "", True
        layers, offered = replace(layers, messages=messages), list(ours.values())
        made_before: list[tuple[str, str]] = []
        if context.turn.approved:
            messages += await self._resumed(context, context.turn.approved)
        for rounds_left in reversed(range(MAX_ROUNDS)):
            said: list[str] = []
            parts = ask(self.model, context, layers, offered if rounds_left else [], options)
            if messages and messages[-1].role == "tool" and not theirs and "response_format" not in options:
                parts = unwrapped(parts, layers)
            async with aclosing(parts):
                async for part in parts:
                    if isinstance(part, Finish):
                        finish = part
                    elif isinstance(part, Thought):
                        said = [] if part.was_said else said
                        yield part
                    else:
                        yield gap + part
                        said.append(part)
                        gap = ""
            self._usage += finish.usage
            if not (finish.calls or "".join(said).strip()) and (finish.cut_short or finish.dropped_a_call):
                if may_ask_again and rounds_left:  # All of it went on thinking, or on a call that could not be run.
                    may_ask_again, offered = False, [] if finish.dropped_a_call else offered
                    options = {**options, "reasoning_effort": "none"} if finish.cut_short else options
                    continue
                if finish.cut_short and not any(name in options for name in ANSWER_LIMITS):
                    raise ModelError(Phrase("The model ran out of room while it was thinking, and gave no answer."))
            for_client = tuple(call for call in finish.calls if call.name in theirs)
            if for_client or not finish.calls:
                yield Finish(finish.cut_short, for_client, self._usage, uses=tuple(self._uses))
                return
            if not rounds_left:
                raise ModelError(Phrase("The model kept calling tools and gave no answer."), code="tool_loop")
            calls = finish.calls[:MAX_CALLS_A_ROUND]
            echoed = tuple(call if _is_object(call.arguments) else ToolCall(call.id, call.name, "{}") for call in calls)
            messages.append(Message("assistant", "".join(said), calls=echoed, echo=finish.echo))
            context.provenance.may_be_steered = context.sources.exposed
            for call in calls:
                # The name is the model's own text until it is known to be a tool's.
                name = call.name if call.name in ours else "unknown"
                call_id = f"call_{context.new_id('call')}"
                yield ToolStarted(call_id, name)
                result, failed = await self._recorded_call(context, ours.get(call.name), call)
                messages.append(Message("tool", result, call_id=call.id))
                yield ToolFinished(call_id, name, failed)
            gap = "\n\n" if said else gap
            if (made := [(call.name, call.arguments) for call in calls]) == made_before:
                offered = []  # A weak model would go on making the same call.
            made_before = made

    async def _resumed(self, context: Context, approved: ApprovedCall) -> list[Message]:
        """Returns an approved call and its answer as the model's own, if this model may be sent them."""
        home, use, answer = context.home, approved.use, approved.answer
        is_cleared = answer.label is None or (answer.label <= home.clearance and home.may_show(answer.text))
        if not (is_cleared and await home.state.read(lambda tx: tx.has(Proposal, id=approved.proposal_id))):
            raise NotFound("This model is not cleared for that call.", code="above_the_model")
        context.sources.add_all(approved.sources)
        await take_in(context, approved.call, answer)
        context.receipts += use.receipts
        arguments = await home.state.without_hidden_names(use.arguments)
        call = ToolCall("approved0", use.name, arguments if _is_object(arguments) else "{}")
        kept = _start_of(use.result, may_repeat=use.name in PUBLIC_TOOLS)
        self._uses.append(ToolUse(use.name, call.arguments, kept, use.receipts))
        return [Message("assistant", calls=(call,)), Message("tool", use.result, call_id=call.id)]

    async def _recorded_call(self, context: Context, tool: Tool[Any] | None, call: ToolCall) -> tuple[str, bool]:
        receipts_before, messages_read = len(context.receipts), context.sources.messages_read
        documents_before, sent_before = len(context.provenance.documents), len(context.provenance.sent)
        result, failed = await self._call(context, tool, call)
        receipts = context.receipts[receipts_before:]
        self._has_acted |= bool(receipts)
        if tool and not failed and len(call.arguments) <= LONGEST_KEPT_ARGUMENTS:
            # A copy of other messages would outlive their deletion, and half a note its being forgotten.
            kept = NOT_KEPT if context.sources.messages_read != messages_read else result
            if len(context.provenance.documents) > documents_before and context.turn.history is None:
                kept = ATTACHED
            kept = _whole_lines(kept) if tool.outside is None else _start_of(kept, may_repeat=not tool.writes)
            # Later turns trust a search's words to have been sent, so they are kept as they were sent.
            sent = [asked for name, asked in context.provenance.sent[sent_before:] if name in PUBLIC_TOOLS]
            use = ToolUse(call.name, sent[0] if sent else call.arguments, kept, tuple(receipts))
            for handle, url in context.links.items():
                use = use.rewritten(methodcaller("replace", handle, url))
            self._uses.append(use)
        return result, failed

    async def _call(self, context: Context, tool: Tool[Any] | None, call: ToolCall) -> tuple[str, bool]:
        """Returns what the model is told, and whether the call failed."""
        await self._resolver.confirm(context.caller)
        if tool is None:
            return "There is no such tool.", True
        try:
            given = context.with_secrets(call.arguments, leaves=tool.outside is not None)
            arguments = tool.arguments.model_validate_json(given)
        except ValidationError as error:
            fault = error.errors()[0]
            return f"Bad arguments: {'.'.join(map(str, fault['loc']))} {fault['msg']}", True
        try:
            return await tool.run(context, arguments), False
        except EmmaError as error:
            log.info("Tool %s failed: %s", tool.name, error.code)
            return error.message, True


def _whole_lines(result: str) -> str:
    if len(result) <= LONGEST_KEPT_RESULT:
        return result
    return result[:LONGEST_KEPT_RESULT].rpartition("\n")[0] + f"\n{NOT_KEPT}"


def _start_of(answer: str, *, may_repeat: bool) -> str:
    """Cuts an outside answer between words, since it is often one line of JSON."""
    if len(answer) <= LONGEST_KEPT_FROM_OUTSIDE:
        return answer
    start = answer[:LONGEST_KEPT_FROM_OUTSIDE]
    return f"{start.rpartition(' ')[0] or start}\n{NOT_KEPT if may_repeat else REST_NOT_KEPT}"


def _is_object(arguments: str) -> bool:
    """Servers refuse a history whose arguments they cannot parse, even where their own model wrote them."""
    try:
        return isinstance(msgspec.json.decode(arguments), dict)
    except (ValueError, RecursionError):
        return False
