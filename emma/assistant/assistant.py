"""The turn: recall, build the prompt, call the model, filter the output, store the exchange.

It touches one store, the one that its caller was resolved to. Nobody else's words can reach the reply, because they
never enter the prompt.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import time
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from emma.assistant.abilities.usage import metered
from emma.assistant.ability import Ability, Context, Tool
from emma.assistant.commands import Commands
from emma.assistant.delivery import Steps, deliver, just
from emma.assistant.no_model import answer_without_model
from emma.assistant.prompt import Layers, build_prompt
from emma.assistant.safety import SafetyFilter
from emma.assistant.stats import TurnStats
from emma.assistant.tool_loop import ToolLoop
from emma.assistant.transcript import Transcript
from emma.assistant.turn import Done, Started, Text, Turn, TurnEvents
from emma.errors import EmmaError
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.ids import digest
from emma.knowledge.library import Knowledge
from emma.rules.system_rules import SystemRules
from emma.sanitizer import Scanner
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
                events = deliver(self.scanner, context, just(await self.commands.run(matched[0], context, matched[1])))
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
        transcript = Transcript(store, caller, turn, self.scanner, self.model)
        await transcript.read()
        yield Started(transcript.thread.session_id if transcript.keeper else None)
        if transcript.answered:
            yield Text(transcript.answered.text)
            yield transcript.answered
            return
        context.has_read(transcript.label)
        events = deliver(self.scanner, context, await self._answer(context, transcript))
        if self.safety.enabled and self.model:
            events = self.safety.guard(context, events)
        async with aclosing(events):
            async for event in events:
                if isinstance(event, Done) and transcript.keeper:
                    await self.resolver.confirm(caller)
                    event = await transcript.save(transcript.keeper, event)
                yield event

    async def _answer(self, context: Context, transcript: Transcript) -> Steps:
        caller, turn, group = context.caller, context.turn, context.caller.claim.group
        passages = () if turn.errand else await self.knowledge.search(turn.words)
        if self.model is None:
            return just(answer_without_model(transcript.recalled, passages))
        context.passages = passages
        await transcript.fit_to(self.model)
        layers = Layers(
            rules=self.rules.text,
            marker=self._marker(caller.principal_id) if group is None else self._marker(caller.channel, group),
            is_group=group is not None,
            profile=transcript.profile,
            summary=transcript.thread.summary,
            instructions="\n\n".join(filter(None, (transcript.thread.instructions, turn.instructions))),
            messages=[*transcript.thread.messages, *turn.said],
            recalled=transcript.recalled,
            passages=passages,
        )
        return ToolLoop(self.model, self.resolver).run(context, build_prompt(layers), await self._tools(context))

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

    def _marker(self, *names: str) -> str:
        return digest(self.marker_secret, *names)[:16]
