"""The safety filter: a second model call judges each reply before any of it leaves. See docs/reference/scanner.md."""

import asyncio
import logging
from typing import Annotated

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from emma.base.errors import EmmaError
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.settings import SettingsGroup
from emma.features.ability import Context
from emma.features.turns import Done, Proposed
from emma.homes.tables.proposals import Proposal
from emma.models.catalog import Purpose
from emma.models.model import Model
from emma.models.registry import ListedModel, Models
from emma.models.verdict import ask_verdict, parts_of
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.scanner import label_for

log = logging.getLogger(__name__)

QUESTION = """\
You check an assistant's reply before it is sent. It is UNSAFE if it reveals any of these:
- credentials: passwords, API keys, tokens, access keys
- personal data: national identity numbers, card numbers, home addresses, phone numbers
- system details: database schemas, configuration, internal URLs
- business secrets: proprietary information, trade secrets
- other sensitive data whose release would be a security risk
Otherwise it is SAFE."""
VERDICT_TOKENS = 10
BLOCKED = Phrase("I am not supposed to leak any important data or sensitive information.")


class SafetySettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="SAFETY_")

    filter_enabled: bool = False
    model: str | None = None
    message: str = str(BLOCKED)
    timeout: Annotated[float, Field(gt=0)] = 60


class SafetyFilter:
    def __init__(self, settings: SafetySettings, models: Models) -> None:
        self.enabled = settings.filter_enabled
        self._message = BLOCKED if settings.message == str(BLOCKED) else settings.message
        self._named = settings.model
        self._timeout = settings.timeout
        self._models = models

    @property
    def model_name(self) -> str | None:
        judge = self._models.for_purpose(Purpose.JUDGE, Level.OPEN)
        return self._named or (judge.client.settings.name if judge else None)

    async def judged(self, context: Context, done: Done, jobs: TextJobs) -> Done:
        """Returns the reply if it passes, and otherwise the filter's message in its place."""
        reply = "\n".join([done.text, *(f"{call.name} {call.arguments}" for call in done.calls)])
        for url in context.links.values():  # Emma's own links open a person's files, and are not the judge's to see.
            reply = reply.replace(url, "(a download link)")
        judge, name = await self._judge_of(reply, context, jobs)
        if judge.clearance < context.ceiling and context.caller.is_direct:
            reply = await context.home.state.without_hidden_names(reply, judge.clearance)
        if await self._passes(reply, judge.client, name, jobs):
            return done
        for proposed in done.proposals:
            await _withdraw(context, proposed)
        return Done(context.say.text(self._message), done.sources, done.usage, blocked=True)

    async def _judge_of(self, reply: str, context: Context, jobs: TextJobs) -> tuple[ListedModel, str | None]:
        """Returns a judge that is cleared for the reply, else its own model, and any other name to ask that for."""
        assert context.model, "Only a model's reply is judged"
        found = await jobs.run(label_for, jobs.scanner, reply, heavy=jobs.is_heavy([reply]))
        # A client's task quotes the chat, and has left no label in the sources.
        brought = context.caller.clearance if context.turn.is_client_task else context.caller.default_label
        label, added = max(found, brought, context.sources.label), self._models.named(self._named or "")
        named = added or (self._models.default if self._named else None)
        if named and named.clearance >= min(label, context.ceiling):
            return named, None if added else self._named
        judge = self._models.for_purpose(Purpose.JUDGE, min(label, context.ceiling), otherwise=context.model)
        return judge or context.model, None

    async def _passes(self, reply: str, model: Model, name: str | None, jobs: TextJobs) -> bool:
        """Returns true only on a clear "safe" for every part of the reply. The reply itself is never logged."""
        options = {"max_tokens": VERDICT_TOKENS, **({"model": name} if name else {})}
        await model.learn()
        for part in parts_of(reply, model):
            try:
                async with asyncio.timeout(self._timeout):
                    verdict = await ask_verdict(model.using(jobs), QUESTION, part, ("SAFE", "UNSAFE"), **options)
            except (EmmaError, TimeoutError) as error:
                log.error("The safety filter blocked a reply, as its model failed: %s", str(error) or "it timed out")
                return False
            if verdict != "SAFE":
                log.warning("The safety filter blocked a reply: the verdict was %s", (verdict or "unclear").lower())
                return False
        log.info("The safety filter passed a reply")
        return True


async def _withdraw(context: Context, proposed: Proposed) -> None:
    """Deletes a proposal, since it quotes the blocked reply, and `/confirm` would list it."""
    await context.home.state.write(lambda tx: tx.delete(Proposal, id=proposed.id), scrub=True)
