"""Summarises long conversations after their replies, so that no reply waits for a summary or fails with one."""

import logging
from dataclasses import dataclass, replace
from functools import partial

from emma.base.background import Tasks, log_fault
from emma.base.errors import EmmaError
from emma.features.conversations import compaction
from emma.features.conversations.threads import Stored
from emma.homes import messages
from emma.homes.home import Store
from emma.homes.sources import Sources
from emma.homes.tables.conversations import Summary
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.models.catalog import Purpose
from emma.models.registry import ListedModel, Models
from emma.text.scanner.jobs import TextJobs
from emma.text.scanner.wrapping import defused

log = logging.getLogger(__name__)

MOST_TRIES = 3


@dataclass(frozen=True, slots=True)
class LongConversation:
    caller: Caller
    store: Store  # As the turn had it, so the summary is made of nothing that its model could not see
    stored: Stored
    model: ListedModel
    jobs: TextJobs


class Summariser:
    def __init__(self, resolver: Resolver, models: Models) -> None:
        self._resolver = resolver
        self._models = models
        self._tasks = Tasks()
        self._under_way: set[tuple[object, ...]] = set()

    @property
    def is_idle(self) -> bool:
        return not self._under_way

    def start(self, conversation: LongConversation) -> None:
        """Begins a summary, unless one is under way. One that fails is taken up again after the next reply."""
        name = (conversation.store.path, conversation.stored.session_id)
        if name not in self._under_way:
            self._under_way.add(name)
            self._tasks.start(self._run(conversation)).add_done_callback(lambda _: self._under_way.discard(name))

    async def close(self) -> None:
        await self._tasks.close()

    async def _run(self, conversation: LongConversation) -> None:
        try:
            for _ in range(MOST_TRIES):
                if await self._summarise(conversation):
                    return
        except EmmaError as error:
            log.warning("A summary waits for the next reply: %s", error.code)
        except Exception as error:
            log_fault("A summary failed", error)

    async def _summarise(self, conversation: LongConversation) -> bool:
        """Returns false if part was deleted meanwhile, so that it has to be made again from what is left."""
        caller, stored, sources = conversation.caller, conversation.stored, Sources()
        store, jobs = conversation.store.made_from(sources), replace(conversation.jobs, background=True)
        history = await store.read(lambda tx: messages.history(tx, stored.session_id, stored.seq))
        reader = conversation.model.client.using(jobs)
        if not compaction.is_too_long(history.messages, reader):
            return True
        chosen = self._models.for_purpose(
            Purpose.BACKGROUND, sources.label, role=caller.role, otherwise=conversation.model
        )
        chosen = chosen or conversation.model
        writer = chosen.client.using(jobs)
        await writer.learn()

        async def clean(text: str) -> str:
            return defused(await store.without_hidden_names(await jobs.without_secrets(text), chosen.clearance))

        seqs = history.seqs
        tail = len(seqs) - compaction.start_of_tail(history.messages, reader)
        while (end := len(history.messages) - tail) > 0:
            await self._resolver.confirm(caller)
            history = await compaction.compact(history, end, writer, clean)
            keep = partial(_keep, stored.session_id, seqs[-len(history.seqs) - 1], history.summary)
            if not await store.made_from(replace(sources, question="")).write(keep):
                return False
        return True


def _keep(session_id: str, seq: int, text: str, tx: HomeTransaction) -> bool:
    """Returns whether all that it was made from still stands."""
    if stands := tx.sources_stand():
        tx.insert_new(Summary, session_id=session_id, seq=seq, text=text)
    return stands
