"""Keeps a model's thinking out of its reply. Where it is shown, it passes the output filter as the reply does."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from emma.features.turns import Thinking, ToolFinished, ToolStarted
from emma.models.messages import Finish, Thought
from emma.turn.reply import ReplyBuilder
from emma.turn.tool_loop import Step


async def with_thinking_apart(
    steps: AsyncGenerator[Step, None], reply: ReplyBuilder, *, is_shown: bool
) -> AsyncGenerator[str | Thinking | ToolStarted | ToolFinished | Finish, None]:
    """Yields the steps, with thinking filtered if it is shown, and else dropped."""
    thinking: ReplyBuilder | None = None
    async with aclosing(steps):
        async for step in steps:
            if isinstance(step, Thought):
                if step.was_said:
                    reply.start_again()
                thinking = thinking or (reply.for_thinking() if is_shown else None)
                if thinking and (passed := await thinking.add(step.text)):
                    yield Thinking(passed)
                continue
            if thinking and (rest := await thinking.rest()):
                yield Thinking(rest)
            thinking = None
            yield step
