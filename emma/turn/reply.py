"""Builds the reply that the caller reads from what the model or a command says. All of it passes the output filter."""

from dataclasses import replace

from emma.base.errors import ModelError
from emma.features.ability import Context
from emma.features.knowledge.sources import source_note
from emma.features.turns import Done
from emma.models.messages import Finish, ToolCall
from emma.text.scanner.jobs import LIGHT, TextJobs
from emma.turn.output_filter import OutputFilter, fed, finished


class ReplyBuilder:
    def __init__(self, jobs: TextJobs, context: Context) -> None:
        self.pieces: list[str] = []  # What has passed the filter so far
        self._jobs = jobs
        self._context = context
        self._filter = OutputFilter(jobs.scanner, context.links)
        self._waiting = ""

    async def add(self, text: str) -> str:
        """Takes the next piece, and returns what may be sent now."""
        self._waiting += text
        # What the filter holds goes to the worker with each job, so it must double between two of them.
        if (held := self._filter.held) > max(LIGHT, len(self._waiting)):
            return ""
        text, self._waiting = self._waiting, ""
        self._filter, passed = await self._jobs.run(fed, self._filter, text, heavy=held + len(text) > LIGHT)
        self._filter.links = self._context.links  # One that is back from the worker has a copy, and tools add more.
        self.pieces.append(passed)
        return passed

    def start_again(self) -> None:
        """Forgets what has been added, which has turned out to be thinking."""
        self.pieces.clear()
        self._filter, self._waiting = ReplyBuilder(self._jobs, self._context)._filter, ""

    async def rest(self) -> str:
        """Returns what the filter still holds."""
        is_heavy = self._filter.held + len(self._waiting) > LIGHT
        return await self._jobs.run(finished, self._filter, self._waiting, heavy=is_heavy)

    async def finish(self, finish: Finish) -> Done:
        """Returns the whole reply: the text, then its source, then Emma's receipts."""
        rest = await self.rest()
        context, text = self._context, "".join([*self.pieces, rest])
        is_prose = not (finish.calls or "response_format" in context.turn.options)
        source = source_note(context.turn.words, text, context.passages) if is_prose else None
        receipts = [await self._filtered(receipt) for receipt in (source, *context.receipts) if receipt]
        text = "\n\n".join(filter(None, [text, *receipts]))
        if not (text.strip() or finish.calls or finish.cut_short):
            raise ModelError("The model gave an empty reply.")
        proposals = [replace(each, summary=await self._filtered(each.summary)) for each in context.proposals]
        calls = [
            ToolCall(call.id, call.name, await self._jobs.without_secrets(call.arguments)) for call in finish.calls
        ]
        hidden = {each: await self._jobs.without_secrets(each) for use in finish.uses for each in use.texts}
        uses = tuple(use.rewritten(hidden.__getitem__) for use in finish.uses)
        return Done(text, context.sources, finish.usage, finish.cut_short, calls, proposals, uses=uses)

    async def _filtered(self, text: str) -> str:
        # Afresh, so that nothing which the model left open can swallow it.
        fresh = OutputFilter(self._jobs.scanner, self._context.links)
        return await self._jobs.run(finished, fresh, text, heavy=len(text) > LIGHT)
