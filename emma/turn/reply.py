"""Builds the reply that the caller reads from what the model or a command says. All of it passes the output filter."""

from dataclasses import replace

from emma.base.errors import ModelError
from emma.features.ability import Context
from emma.features.knowledge.sources import source_note
from emma.features.turns import Done
from emma.models.messages import Finish, ToolCall
from emma.text.scanner import SECRETS, Scanner
from emma.turn.output_filter import OutputFilter


class ReplyBuilder:
    def __init__(self, scanner: Scanner, context: Context) -> None:
        self.pieces: list[str] = []  # What has passed the filter so far
        self._scanner = scanner
        self._context = context
        self._filter = OutputFilter(scanner, context.links)

    def add(self, text: str) -> str:
        """Takes the next piece, and returns what may be sent now."""
        self.pieces.append(passed := self._filter.feed(text))
        return passed

    def finish(self, finish: Finish) -> Done:
        """Returns the whole reply: the text, then its source, then Emma's receipts."""
        context, text = self._context, "".join([*self.pieces, self._filter.finish()])
        is_prose = not (finish.calls or "response_format" in context.turn.options)
        source = source_note(context.turn.words, text, context.passages) if is_prose else None
        receipts = map(self._filtered, filter(None, [source, *context.receipts]))
        text = "\n\n".join(filter(None, [text, *receipts]))
        if not (text.strip() or finish.calls or finish.cut_short):
            raise ModelError("The model gave an empty reply.")
        proposals = [replace(proposed, summary=self._filtered(proposed.summary)) for proposed in context.proposals]
        calls = [ToolCall(call.id, call.name, self._scanner.redact(call.arguments, SECRETS)) for call in finish.calls]
        return Done(text, context.sources, finish.usage, finish.cut_short, calls, proposals)

    def _filtered(self, text: str) -> str:
        # Afresh, so that nothing which the model left open can swallow it.
        fresh = OutputFilter(self._scanner, self._context.links)
        return fresh.feed(text) + fresh.finish()
