"""The turn: recall, build the prompt, call the model, filter the output, store the exchange.

It touches one store, the one that its caller was resolved to. Nobody else's words can reach the reply, because they
never enter the prompt.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from emma.assistant.abilities.usage import metered
from emma.assistant.ability import Ability, Context, Tool
from emma.assistant.commands import Commands
from emma.assistant.no_model import answer_without_model
from emma.assistant.output_filter import OutputFilter
from emma.assistant.prompt import Layers, build_prompt
from emma.assistant.safety import SafetyFilter
from emma.assistant.stats import TurnStats
from emma.assistant.tool_loop import Step, ToolLoop
from emma.assistant.transcript import Background, read_background
from emma.assistant.turn import Done, Started, Text, Turn, TurnEvents
from emma.assistant.wrapping import defused
from emma.conversations import compaction, threads
from emma.errors import EmmaError, ModelError
from emma.homes.home import Store
from emma.homes.homes import Homes
from emma.homes.tables.conversations import Summary
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.ids import digest
from emma.knowledge.library import Knowledge
from emma.knowledge.sources import source_note
from emma.levels import Level
from emma.rules.system_rules import SystemRules
from emma.sanitizer import SECRETS, Scanner, label_for
from emma.upstream.messages import Finish, Message, ToolCall, estimated_tokens
from emma.upstream.model import Model
from emma.usage.meter import Meter


@dataclass(frozen=True)
class Assistant:
    resolver: Resolver
    homes: Homes
    rules: SystemRules
    knowledge: Knowledge
    scanner: Scanner
    model: Model | None
    meter: Meter
    safety: SafetyFilter
    abilities: Sequence[Ability]
    commands: Commands
    marker_secret: str
    stats: TurnStats = field(default_factory=TurnStats)

    async def run(self, caller: Caller, turn: Turn) -> TurnEvents:
        """Ends with `Done`, or raises. Closing the generator abandons the turn."""
        await self.resolver.confirm(caller)
        matched = self.commands.match(turn.said[-1]) if turn.said and not turn.errand else None
        context = Context(caller, turn if matched else self._as_heard(caller, turn), self.homes, caller.default_label)
        if matched:
            async with self.meter.queues.admit(caller.principal_id):
                events = self._deliver(context, _only(await self.commands.run(matched[0], context, matched[1])))
        else:
            events = metered(self.meter, context, self._converse(context))
        for ability in self.abilities:
            if ability.around:
                events = ability.around(context, events)
        began, outcome = time.monotonic(), "abandoned"
        try:
            async with aclosing(events):
                async for event in events:
                    await self.resolver.confirm(caller)
                    if type(event) is Done:
                        outcome = "answered"
                        self.stats.usage += event.usage
                    yield event
        except EmmaError as error:
            outcome = error.code
            raise
        finally:
            self.stats.count(caller.channel, outcome, time.monotonic() - began)

    def _as_heard(self, caller: Caller, turn: Turn) -> Turn:
        said = self.commands.left_out_of(turn.said)
        if not caller.is_direct:
            tag = self._marker(caller.claim.group or "", caller.principal_id)[:4]
            said = [msgspec.structs.replace(m, text=f"[{tag}] {m.text}") if m.role == "user" else m for m in said]
        return replace(turn, said=said, history=turn.history and self.commands.left_out_of(turn.history))

    async def _converse(self, context: Context) -> TurnEvents:
        caller, turn = context.caller, context.turn
        store = None if turn.errand else await self.homes.transcripts_of(caller)
        background = await self._read(store, caller, turn)
        store = store if turn.store else None
        yield Started(background.thread.session_id if store else None)
        if background.answered:
            yield Text(background.answered.text)
            yield background.answered
            return
        heard = [(message, self._label(message, context.label)) for message in (*background.unstored, *turn.said)]
        context.has_read(max([background.label, *(label for _, label in heard)]))
        events = self._deliver(context, await self._answer(context, background, store))
        if self.safety.enabled and self.model:
            events = self.safety.guard(context, events)
        async with aclosing(events):
            async for event in events:
                if isinstance(event, Done) and store:
                    event = await self._save(store, context, background, heard, event)
                yield event

    async def _read(self, store: Store | None, caller: Caller, turn: Turn) -> Background:
        if store is None:
            return Background.of_client(turn)
        budget = compaction.history_budget(self.model) if self.model else 0
        return await store.read(lambda tx: read_background(tx, turn, personal=caller.is_direct, budget=budget))

    async def _answer(
        self, context: Context, background: Background, store: Store | None
    ) -> AsyncGenerator[Step, None]:
        caller, turn = context.caller, context.turn
        passages = () if turn.errand else await self.knowledge.search(turn.words)
        if self.model is None:
            return _only(answer_without_model(background.recalled, passages))
        context.passages = passages
        thread = background.thread
        if turn.compact and estimated_tokens(thread.messages) > compaction.history_budget(self.model):
            thread = await self._compact(self.model, context, background, store)
        group = caller.claim.group
        layers = Layers(
            rules=self.rules.text,
            marker=self._marker(caller.principal_id) if group is None else self._marker(caller.channel, group),
            is_group=group is not None,
            profile=background.profile,
            summary=thread.summary,
            instructions="\n\n".join(filter(None, (thread.instructions, turn.instructions))),
            messages=[*thread.messages, *turn.said],
            recalled=background.recalled,
            passages=passages,
        )
        return ToolLoop(self.model, self.resolver).run(context, build_prompt(layers), await self._tools(context))

    async def _compact(
        self, model: Model, context: Context, background: Background, store: Store | None
    ) -> threads.Thread:
        def clean(text: str) -> str:
            # Before the transcript is cut into pieces, where a secret could straddle two.
            text = self.scanner.redact(text, SECRETS)
            return defused(background.screen(text) if background.screen else text)

        thread, seq = await compaction.compact(background.thread, model, clean)
        if store and seq:
            row = {"session_id": thread.session_id, "seq": seq, "text": thread.summary, "label": thread.label}
            await store.write(lambda tx: tx.put(Summary, **row, surface=tx.surface))
        return thread

    async def _tools(self, context: Context) -> list[Tool[Any]]:
        turn = context.turn
        if turn.errand or not context.caller.is_direct or turn.options.get("tool_choice", "auto") != "auto":
            return []
        tools: list[Tool[Any]] = []
        for ability in self.abilities:
            tools += ability.tools
            if ability.tools_for:
                tools += await ability.tools_for(context)
        return [tool for tool in tools if turn.store or not tool.writes]

    async def _deliver(self, context: Context, steps: AsyncGenerator[Step, None]) -> TurnEvents:
        """Everything that a caller reads passes the output filter here."""
        output, pieces = OutputFilter(self.scanner, context.links), []
        async with aclosing(steps):
            async for step in steps:
                if isinstance(step, Finish):
                    finish = step
                elif not isinstance(step, str):
                    yield step
                elif text := output.feed(step):
                    pieces.append(text)
                    yield Text(text)
        tail = output.finish()
        is_prose = not (finish.calls or "response_format" in context.turn.options)
        if is_prose and (note := source_note(context.turn.words, "".join(pieces) + tail, context.passages)):
            context.receipts.insert(0, note)
        # Each is filtered afresh, so that nothing the model left open can swallow it.
        for receipt in context.receipts:
            tail += ("\n\n" if pieces or tail else "") + self._filtered(context, receipt)
        if tail:
            yield Text(tail)
        text = "".join(pieces) + tail
        if not (text.strip() or finish.calls or finish.cut_short):
            raise ModelError("The model gave an empty reply.")
        proposals = [replace(item, summary=self._filtered(context, item.summary)) for item in context.proposals]
        for proposed in proposals:
            yield proposed
        calls = [ToolCall(call.id, call.name, self.scanner.redact(call.arguments, SECRETS)) for call in finish.calls]
        label = max(context.label, label_for(self.scanner, text))
        yield Done(text, label, finish.usage, finish.cut_short, calls, proposals)

    async def _save(
        self, store: Store, context: Context, background: Background, heard: list[tuple[Message, Level]], done: Done
    ) -> Done:
        caller = context.caller
        await self.resolver.confirm(caller)
        messages = [*heard, (Message("assistant", done.text, calls=tuple(done.calls)), done.label)]
        stored = await store.write(
            lambda tx: threads.append(
                tx,
                background.place,
                background.thread.session_id,
                messages,
                author=caller.principal_id,
                source=caller.channel,
                turn_key=context.turn.key,
                usage=done.usage,
            )
        )
        return replace(done, stored=stored)

    def _filtered(self, context: Context, text: str) -> str:
        output = OutputFilter(self.scanner, context.links)
        return output.feed(text) + output.finish()

    def _label(self, message: Message, default: Level) -> Level:
        texts = (message.text, *(attachment.text for attachment in message.attachments))
        return max(default, *(label_for(self.scanner, text) for text in texts))

    def _marker(self, *names: str) -> str:
        return digest(self.marker_secret, *names)[:16]


async def _only(text: str) -> AsyncGenerator[Step, None]:
    yield text
    yield Finish()
