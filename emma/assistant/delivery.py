"""From what the model or a command says to what the caller reads. All of it passes the output filter here."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from emma.assistant.ability import Context
from emma.assistant.output_filter import OutputFilter
from emma.assistant.tool_loop import Step
from emma.assistant.turn import Done, Text, TurnEvents
from emma.errors import ModelError
from emma.knowledge.sources import source_note
from emma.sanitizer import SECRETS, Scanner, label_for
from emma.upstream.messages import Finish, ToolCall

Steps = AsyncGenerator[Step, None]


async def just(text: str) -> Steps:
    """A reply that needed no model."""
    yield text
    yield Finish()


async def deliver(scanner: Scanner, context: Context, steps: Steps) -> TurnEvents:
    """The reply, then Emma's receipts, then what was proposed."""

    def filtered(text: str) -> str:
        # Afresh, so that nothing which the model left open can swallow it.
        fresh = OutputFilter(scanner, context.links)
        return fresh.feed(text) + fresh.finish()

    output, pieces = OutputFilter(scanner, context.links), []
    async with aclosing(steps):
        async for step in steps:
            if isinstance(step, Finish):
                finish = step
            elif not isinstance(step, str):
                yield step
            elif text := output.feed(step):
                pieces.append(text)
                yield Text(text)
    sent, tail = "".join(pieces), output.finish()
    is_prose = not (finish.calls or "response_format" in context.turn.options)
    if is_prose and (note := source_note(context.turn.words, sent + tail, context.passages)):
        context.receipts.insert(0, note)
    for receipt in context.receipts:
        tail += ("\n\n" if sent or tail else "") + filtered(receipt)
    if tail:
        yield Text(tail)
    text = sent + tail
    if not (text.strip() or finish.calls or finish.cut_short):
        raise ModelError("The model gave an empty reply.")
    proposals = [replace(proposed, summary=filtered(proposed.summary)) for proposed in context.proposals]
    for proposed in proposals:
        yield proposed
    calls = [ToolCall(call.id, call.name, scanner.redact(call.arguments, SECRETS)) for call in finish.calls]
    yield Done(text, max(context.label, label_for(scanner, text)), finish.usage, finish.cut_short, calls, proposals)
