"""Builds the reply that the caller reads from what the model or a command says. All of it passes the output filter."""

from dataclasses import replace

import msgspec

from emma.base.errors import ModelError
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.knowledge.sources import source_note
from emma.features.turns import Done
from emma.homes.messages import reply_digest
from emma.identity.channel_registry import CHAT_CHANNELS
from emma.models.messages import Finish, Message, ToolCall
from emma.text.scanner.jobs import LIGHT, TextJobs
from emma.text.scanner.stand_ins import with_kept_hidden
from emma.turn.exposure import LateReplies
from emma.turn.output_filter import Circumstances, OutputFilter, Reader, fed, finished


class ReplyBuilder:
    def __init__(self, jobs: TextJobs, context: Context, late: LateReplies, *, trusts_code: bool = True) -> None:
        self.pieces: list[str] = []  # What has passed the filter so far
        self._jobs = jobs
        self._context = context
        self._late = late
        self._reader = _reader_of(context)
        self._circumstances = Circumstances(context.links, jobs.stand_ins)
        self._filter = OutputFilter(jobs.scanner, self._circumstances, self._reader, trusts_code=trusts_code)
        self._trusts_code = trusts_code
        self._waiting = ""

    async def add(self, text: str) -> str:
        """Takes the next piece, and returns what may be sent now."""
        self._waiting += text
        # What the filter holds goes to the worker with each job, so it must double between two of them.
        if (held := self._filter.held) > max(LIGHT, len(self._waiting)):
            return ""
        text, self._waiting = self._waiting, ""
        self._circumstances.is_exposed = self._context.sources.exposed
        self._filter, passed = await self._jobs.run(fed, self._filter, text, heavy=held + len(text) > LIGHT)
        self._filter.turn = self._circumstances  # One that is back from the worker has a copy.
        if self._filter.restoring:
            self._keep_shown_hidden()
        self.pieces.append(passed)
        return passed

    async def add_answer(self, text: str) -> None:
        """Takes a command's answer. A key that it shows from one of the person's notes is not masked."""
        if self._context.sources.notes:
            text = await self._jobs.hiding(with_kept_hidden, text, texts=[text])
        await self.add(text)

    def for_thinking(self) -> "ReplyBuilder":
        """Returns a builder for the model's thinking. A page wraps that in markup of its own, so none of it is code."""
        return ReplyBuilder(self._jobs, self._context, self._late, trusts_code=False)

    def start_again(self) -> None:
        """Forgets what has been added, which has turned out to be thinking. A fence in it may be open on the page."""
        self._trusts_code &= not (self._context.turn.stream and any("`" in p or "~" in p for p in self.pieces))
        self._filter = OutputFilter(
            self._jobs.scanner, self._circumstances, self._reader, trusts_code=self._trusts_code
        )
        self._waiting = ""
        self.pieces.clear()

    async def rest(self) -> str:
        """Returns what the filter still holds."""
        is_heavy = self._filter.held + len(self._waiting) > LIGHT
        self._circumstances.is_exposed = self._context.sources.exposed
        self._filter, rest = await self._jobs.run(finished, self._filter, self._waiting, heavy=is_heavy)
        self._keep_shown_hidden()
        return rest

    async def finish(self, finish: Finish) -> Done:
        """Returns the whole reply: the text, then its source, then Emma's receipts."""
        context, text = self._context, "".join([*self.pieces, await self.rest()])
        is_prose = not (finish.calls or "response_format" in context.turn.options)
        source = source_note(context.turn.words, text, context.passages, context.say) if is_prose else None
        receipts = [await self._filtered(receipt) for receipt in (source, *context.receipts) if receipt]
        text = "\n\n".join(filter(None, [text, *receipts]))
        if not (text.strip() or finish.calls or finish.cut_short):
            raise ModelError(Phrase("The model gave an empty reply."))
        proposals = [replace(each, summary=await self._filtered(each.summary)) for each in context.proposals]
        calls = [await self._for_client(call) for call in finish.calls]
        hidden = {each: await self._jobs.without_secrets(each) for use in finish.uses for each in use.texts}
        uses = tuple(use.rewritten(hidden.__getitem__) for use in finish.uses)
        if context.sources.exposed:
            context.sources.quotable += [(str(passage.text), "") for passage in context.passages]
        elif context.turn.history is not None:
            self._late.unexposed[reply_digest(Message("assistant", text))] = None
        return Done(text, context.sources, finish.usage, finish.cut_short, calls, proposals, uses=uses)

    def _keep_shown_hidden(self) -> None:
        """A secret that was put back may stand with no word to announce it, when a model next reads this reply."""
        if (restoring := self._filter.restoring) and restoring.shown:
            self._late.secrets.update(dict.fromkeys(restoring.shown))
            self._jobs.stand_ins.kept |= restoring.shown
            restoring.shown.clear()

    async def _filtered(self, text: str) -> str:
        # Afresh, so that nothing which the model left open can swallow it. A fence left open would turn it inside out.
        reader = "client" if self._reader == "program" else self._reader
        circumstances = Circumstances(self._context.links, is_exposed=self._context.sources.exposed)
        fresh = OutputFilter(self._jobs.scanner, circumstances, reader, trusts_code=False)
        return (await self._jobs.run(finished, fresh, text, heavy=len(text) > LIGHT))[1]

    async def _for_client(self, call: ToolCall) -> ToolCall:
        jobs, is_heavy = self._jobs, len(call.arguments) > LIGHT
        arguments = await jobs.run(jobs.scanner.without_live_secrets, call.arguments, heavy=is_heavy)
        return msgspec.structs.replace(call, arguments=self._context.with_secrets(arguments, leaves=False))


def _reader_of(context: Context) -> Reader:
    channel, turn = context.caller.channel, context.turn
    if channel == "openwebui" and not turn.is_client_task:
        return "openwebui"
    if turn.options.get("response_format", {}).get("type", "text") != "text":
        return "program"
    return "chat" if channel in CHAT_CHANNELS else "client"
