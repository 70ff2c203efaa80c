"""Picks the model for a turn, and has another take over if that one fails or cannot see. See docs/running/models.md."""

import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace

from emma.base.errors import ModelError, NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.account.profile import translator_for
from emma.features.attachments.reading import FileReader
from emma.features.turns import Done, Started, Turn, TurnEvents
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.models.catalog import Purpose
from emma.models.health import ModelHealth
from emma.models.messages import Message, texts_of
from emma.models.refusals import ImagesUnsupported
from emma.models.registry import ListedModel, Models
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.scanner import labels_for
from emma.turn.client_history import ClientHistories

log = logging.getLogger(__name__)

# Answers a turn with a model, under that model's clearance. The last argument is receipts to begin with.
Converse = Callable[[Caller, Turn, ListedModel | None, Sequence[str]], TurnEvents]


class ModelRouter:
    def __init__(self, models: Models, homes: Homes) -> None:
        self.health = ModelHealth()
        self._models = models
        self._homes = homes
        self._histories = ClientHistories(homes)

    async def run(self, caller: Caller, turn: Turn, jobs: TextJobs, converse: Converse) -> TurnEvents:
        """Yields the turn's events. A stand-in starts afresh, and only while nothing has been said or done."""
        turn = await FileReader(jobs.worker, jobs.owner).with_documents(turn)
        model, receipts, tried = self._first(caller, turn), list[str](), set[str]()
        while True:
            seeing = None
            if model:
                tried.add(model.name)
                seeing = await self._stand_in(Purpose.PICTURES, model, tried, caller, turn, jobs)
                model = replace(model, may_pass_on_pictures=True) if seeing else model
            lower = model if model and model.clearance < Level.SENSITIVE else None
            held, has_begun = await self._held_to(lower, caller, turn, jobs) if lower else turn, False
            try:
                async with aclosing(converse(caller, held, model, receipts)) as events:
                    async for event in events:
                        has_begun = has_begun or type(event) is not Started
                        if model and type(event) is Done:
                            self.health.answered(model.client)
                        if lower and type(event) is Done:
                            reply = Message("assistant", event.text, calls=tuple(event.calls))
                            self._histories.note(caller, lower.clearance, [reply])
                        yield event
                return
            except ModelError as error:
                if model:
                    self.health.failed(model.client, error)
                if has_begun or model is None:
                    raise
                if seeing and isinstance(error, ImagesUnsupported):
                    model = seeing
                    continue
                if (fallback := await self._stand_in(Purpose.FALLBACK, model, tried, caller, turn, jobs)) is None:
                    raise
                log.warning("%s stands in for %s: %s", fallback.name, model.name, error.code)
                if turn.is_read_by_a_person and not turn.client_tools:
                    say = await translator_for(self._homes, caller, turn.language_hint)
                    receipts = [
                        say("`{first}` did not answer, so `{second}` did.", first=model.name, second=fallback.name)
                    ]
                model = fallback

    def _first(self, caller: Caller, turn: Turn) -> ListedModel | None:
        """A name that no model has is ignored, since many clients send one of their own."""
        model = self._models.for_chat(caller.role, caller.principal_id if caller.is_direct else None, turn.model)
        if turn.model and self._models.named(turn.model) not in (None, model):
            message = Phrase("You have not been granted `{model}`. Send /model to see your models.", model=turn.model)
            raise NotFound(message, code="model_not_found", param="model")
        label = _label_of(caller, turn)
        if model is None or not (label or turn.is_client_task):
            return model
        kept = self._models.kept_for(Purpose.BACKGROUND, caller.role) if turn.is_client_task else []
        return max([*kept, model, *self._models.offered_to(caller.role)], key=lambda each: min(each.clearance, label))

    async def _stand_in(
        self, purpose: Purpose, failed: ListedModel, tried: set[str], caller: Caller, turn: Turn, jobs: TextJobs
    ) -> ListedModel | None:
        """Returns one that may have the new words, held to the clearance of the one that the person expected."""
        waiting = [each for each in self._models.kept_for(purpose, caller.role) if each.name not in tried]
        if not waiting:
            return None
        texts = texts_of(turn.said)
        found = await jobs.run(labels_for, jobs.scanner, texts, heavy=jobs.is_heavy(texts))
        needed = min(failed.clearance, max(caller.default_label, _label_of(caller, turn), *found))
        cleared = next((each for each in waiting if each.clearance >= needed), None)
        return cleared and replace(cleared, clearance=min(cleared.clearance, failed.clearance))

    async def _held_to(self, model: ListedModel, caller: Caller, turn: Turn, jobs: TextJobs) -> Turn:
        self._histories.note(caller, model.clearance, turn.said)
        if not turn.history:
            return turn
        highest = min(caller.clearance, max(each.clearance for each in (model, *self._models.offered_to(caller.role))))
        held = self._histories.held_to(
            model.clearance, caller, turn.history, jobs, has_higher=highest > model.clearance
        )
        return replace(turn, history=await held)


def _label_of(caller: Caller, turn: Turn) -> Level:
    """Returns the label of what a turn repeats from earlier. A client's task quotes the chat, with whichever model."""
    return caller.clearance if turn.is_client_task else turn.label
