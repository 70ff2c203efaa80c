"""The turn: recall, build the prompt, call the model, filter the output, store the exchange.

It touches one store, the one that its caller was resolved to. Nobody else's words can reach the reply, because they
never enter the prompt.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec

from emma.base.ids import digest
from emma.base.worker import Worker
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.account.profile import translator_for
from emma.features.attachments.documents import LongDocuments
from emma.features.attachments.reading import FileReader
from emma.features.attachments.scans import with_scans_shown
from emma.features.briefing.chat import Briefing
from emma.features.conversations.searching import keep_meaning
from emma.features.conversations.summariser import LongConversation, Summariser
from emma.features.memory.learning import Learning
from emma.features.reminders.due_list import DueList
from emma.features.reminders.waiting import Handover, handing_over
from emma.features.requests.answering import PlainRequests
from emma.features.spaces.recall import SpaceRecall
from emma.features.topics import Topics
from emma.features.turns import Done, Started, Text, ToolFinished, ToolStarted, Turn, TurnEvents
from emma.features.usage.charging import charged
from emma.features.usage.meter import Meter
from emma.homes.home import Store
from emma.homes.homes import Homes
from emma.homes.sources import Sources
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.models.embedding.embedder import Embedder
from emma.models.messages import Finish
from emma.models.registry import ListedModel, Models
from emma.text.languages import language_named
from emma.text.scanner import Scanner
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.stand_ins import StandIns
from emma.text.translations import Translator, translator
from emma.turn.commands import Commands
from emma.turn.earlier_pictures import turn_without_old_pictures
from emma.turn.exposure import LateRepliesByCaller, take_in_conversation
from emma.turn.going_on import going_on, with_approvals_in_words
from emma.turn.kept_exchange import kept
from emma.turn.model_router import ModelRouter
from emma.turn.no_model import answer_without_model
from emma.turn.prompt import Layers
from emma.turn.recalling import Recaller
from emma.turn.reply import ReplyBuilder
from emma.turn.safety import SafetyFilter
from emma.turn.stats import TurnStats
from emma.turn.system_rules import SystemRules
from emma.turn.thinking import with_thinking_apart
from emma.turn.tool_loop import Step, ToolLoop
from emma.turn.transcript import Transcript


@dataclass(frozen=True)
class Assistant:
    resolver: Resolver
    homes: Homes
    rules: SystemRules
    recaller: Recaller
    learning: Learning
    spaces: SpaceRecall
    embedder: Embedder
    scanner: Scanner
    worker: Worker
    models: Models
    router: ModelRouter
    meter: Meter
    due_list: DueList
    safety: SafetyFilter
    summariser: Summariser
    abilities: Sequence[Ability]
    commands: Commands
    requests: PlainRequests
    briefing: Briefing
    topics: Topics
    marker_secret: str
    stats: TurnStats = field(default_factory=TurnStats)
    late_replies: LateRepliesByCaller = field(default_factory=LateRepliesByCaller)

    async def run(self, caller: Caller, turn: Turn) -> TurnEvents:
        """Yields a turn's events, of which the last is `Done`, or raises. Closing the generator abandons the turn."""
        await self.resolver.confirm(caller)
        turn = await self.commands.turn_meant_by(caller, turn, self.homes)
        command = self.commands.match(turn.said[-1]) if turn.said and not turn.is_client_task else None
        await self.spaces.admit(caller)
        topic = self.topics.begin(caller, turn)
        context = Context(caller, turn, self.homes, topic=topic, say=self._likely_translator(turn))
        if command:
            events = self._run_command(context, *command)
        elif act := await self.requests.act_for(context) or self.briefing.act_for(context):
            context.turn = context.turn if caller.is_direct else self._as_heard(caller, context.turn)
            events = kept(self.homes, context, act, self._run_command(context, act.command, ""))
        else:
            events = self._to_a_model(caller, turn)
        noting_failure = self.commands.retries.noting_failure(caller, None if command else turn)
        with self.stats.counting(caller.channel) as count_answered, noting_failure:
            async with aclosing(events):
                async for event in events:
                    await self.resolver.confirm(caller)  # A revocation holds at once, in mid-reply too.
                    if type(event) is Done:
                        count_answered(event.usage)
                        self.topics.end(caller, turn, topic, event)
                    yield event

    def _to_a_model(self, caller: Caller, turn: Turn) -> TurnEvents:
        return self.router.run(caller, self._as_heard(caller, turn), self._jobs_of(caller), self._converse)

    async def _converse(
        self, caller: Caller, turn: Turn, model: ListedModel | None, receipts: Sequence[str]
    ) -> TurnEvents:
        sources, say = Sources(question=turn.words), self._likely_translator(turn)
        context = Context(caller, turn, self.homes, sources, model, receipts=list(receipts), say=say)
        context.topic = self.topics.of(caller, turn)
        jobs, reply = self._ways_out(context)
        is_judged = self.safety.enabled and model is not None

        # Admit
        async with charged(
            self.meter, caller.principal_id, [*(turn.history or ()), *turn.said], reply.pieces
        ) as charge:
            # Read the files, the conversation and what is recalled
            turn = turn_without_old_pictures(await with_scans_shown(context, self.homes))
            context.turn = turn = await FileReader(self.worker, caller.principal_id).with_pictures(turn)
            client = model.client.using(jobs) if model else None
            transcript = Transcript(await self._store_for(context), caller, turn, client, self.homes.locale)
            await transcript.read()
            context.say = translator(transcript.profile.language(turn.language_hint))
            take_in_conversation(context, transcript.history, self.late_replies.of(caller))
            yield Started(transcript.session_id if transcript.is_kept else None)
            if transcript.earlier_reply is not None:
                yield Text(transcript.earlier_reply)
                yield Done(transcript.earlier_reply, context.sources)
                return

            # Ask the model, which may call tools, and filter what it says. A judged reply is held back whole.
            asked = self.commands.brakes.applied_to(context, await self._ask(context, transcript, jobs))
            async with aclosing(with_thinking_apart(asked, reply, is_shown=not is_judged)) as steps:
                async for step in steps:
                    await self.spaces.confirm(context)
                    if isinstance(step, Finish):
                        finish, charge.tokens = step, step.usage.total_tokens
                    elif isinstance(step, ToolStarted | ToolFinished):
                        yield replace(step, language=context.say.language)
                    elif not isinstance(step, str):
                        yield step
                    elif (passed := await reply.add(step)) and not is_judged:
                        yield Text(passed)

            # Add the reminders that have waited, what has been noticed meanwhile, and the receipts
            if not finish.calls:
                await self.learning.add_news(context)
            async with self._handing_over(context) as handover:
                context.receipts[:0] = handover.texts
                await self.spaces.finish(context)
                done, sent = await reply.finish(finish), sum(map(len, reply.pieces))

                # Judge
                if is_judged:
                    done, sent = await self.safety.judged(context, done, jobs), 0
                if rest := done.text[sent:]:
                    yield Text(rest)
                for proposed in done.proposals:
                    yield proposed

                # Store
                await self.resolver.confirm(caller)
                transcript.attach(context.provenance.documents)
                if is_worth_reading := self.learning.is_worth_reading(context):
                    transcript.saved_with_it.append(partial(self.learning.mark, context))
                done = await transcript.save(done)
                if is_worth_reading:
                    await self.learning.heard(caller)
                handover.was_said = not done.blocked
        if model and done.stored and transcript.store and transcript.needs_summary(done):
            self.summariser.start(LongConversation(caller, transcript.store, done.stored, model, jobs))
        yield done

    async def _run_command(self, context: Context, command: Command, text: str) -> TurnEvents:
        caller = context.caller
        context.say = await translator_for(self.homes, caller, context.turn.language_hint)
        _, reply = self._ways_out(context)
        async with self.meter.queues.admit(caller.principal_id):
            await reply.add_answer(await self.commands.run(command, context, text))
        if context.turn.approved and self.models.offered_to(caller.role):
            async with aclosing(going_on(context, partial(self._to_a_model, caller))) as events:
                async for event in events:
                    yield event
                    if type(event) is Done:
                        return
        async with self._handing_over(context) as handover:
            context.receipts[:0] = handover.texts
            done = replace(await reply.finish(Finish()), is_receipt=True)
            yield Text(done.text)
            for proposed in done.proposals:
                yield proposed
            handover.was_said = True
        yield done

    def _likely_translator(self, turn: Turn) -> Translator:
        """Returns the translator that serves until the person's profile has been read."""
        return translator(language_named(turn.language_hint) or self.homes.locale.language)

    def _as_heard(self, caller: Caller, turn: Turn) -> Turn:
        """Returns the turn as the model is to get it: without commands, and with a group's speaker tagged."""
        said = self.commands.left_out_of(turn.said)
        if not caller.is_direct:
            # People choose the names that they show, and two may choose alike.
            mark = self._marker(caller.claim.group or "", caller.principal_id)[:4]
            tag = f"{turn.speaker} #{mark}" if turn.speaker else mark
            said = [msgspec.structs.replace(m, text=f"[{tag}] {m.text}") if m.role == "user" else m for m in said]
        history = turn.history and self.commands.left_out_of(with_approvals_in_words(turn.history))
        return turn if (said, history) == (turn.said, turn.history) else replace(turn, said=said, history=history)

    async def _store_for(self, context: Context) -> Store | None:
        turn = context.turn
        if turn.is_client_task or not (context.caller.is_direct or turn.store or turn.history is None):
            return None
        return await self.homes.transcripts_of(context.caller, context.sources, context.ceiling)

    async def _ask(self, context: Context, transcript: Transcript, jobs: TextJobs) -> AsyncGenerator[Step, None]:
        """Builds the prompt, and returns the model's steps."""
        caller, turn, group = context.caller, context.turn, context.caller.claim.group
        if context.model is None:
            notes, passages = await self.recaller.recall(context, transcript)
            return answer_without_model(notes.recalled, passages, context.say)
        model = context.model.client.using(jobs)
        documents = LongDocuments(context, transcript.store, self.embedder, jobs)
        documents.abridge(transcript.session_id, transcript.history)
        transcript.saved_with_it += [documents.keep, partial(keep_meaning, context)]
        notes, context.passages = await self.recaller.recall(context, transcript)
        layers = Layers(
            rules=self.rules.text,
            marker=self._marker(caller.principal_id) if group is None else self._marker(caller.channel, group),
            is_group=group is not None,
            profile=transcript.profile,
            summary=transcript.history.summary,
            instructions="\n\n".join(filter(None, (transcript.instructions, turn.instructions))),
            messages=await documents.with_parts(transcript.history),
            standing=notes.standing,
            recalled=notes.recalled,
            passages=context.passages,
        )
        return ToolLoop(model, self.resolver).run(context, layers, await self._tools(context))

    def _handing_over(self, context: Context) -> AbstractAsyncContextManager[Handover]:
        if self.due_list.may_wait_for(context.caller) and context.turn.is_read_by_a_person:
            return handing_over(self.due_list, context.home, self.homes.of(context.caller), context.topic)
        return nullcontext(Handover())

    async def _tools(self, context: Context) -> list[Tool[Any]]:
        turn = context.turn
        if turn.is_client_task or turn.options.get("tool_choice", "auto") != "auto":
            return []
        tools: list[Tool[Any]] = []
        for ability in self.abilities:
            tools += ability.tools if context.caller.is_direct else ()
            if ability.tools_for and (context.caller.is_direct or ability.in_groups):
                tools += await ability.tools_for(context)
        tools = [tool for tool in tools if tool.outside is None or tool.outside <= context.ceiling]
        return [tool for tool in tools if turn.store or not tool.writes]

    def _ways_out(self, context: Context) -> tuple[TextJobs, ReplyBuilder]:
        """Returns what hides secrets from the model, and what gives them back to the reader."""
        caller, late = context.caller, self.late_replies.of(context.caller)
        key = self._marker("secrets", caller.claim.group or caller.principal_id)
        context.stand_ins = StandIns(key, context.sources.notes, set(late.secrets))
        jobs = replace(self._jobs_of(caller), stand_ins=context.stand_ins)
        return jobs, ReplyBuilder(jobs, context, late)

    def _jobs_of(self, caller: Caller) -> TextJobs:
        return TextJobs(self.scanner, self.worker, caller.principal_id)

    def _marker(self, *names: str) -> str:
        return digest(self.marker_secret, *names)[:16]
